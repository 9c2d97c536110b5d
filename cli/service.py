"""serve, worker and migrate."""

from typing import Annotated

from typer import Option

from bot.hints import Lane


def serve(
    port: Annotated[int, Option(min=1, max=65_535)] = 8000,
    host: Annotated[str, Option(help="0.0.0.0 accepts connections from anywhere.")] = "127.0.0.1",
) -> None:
    """Receive webhooks. With no broker set, also run the workers."""
    from bot.settings import load_settings
    from worker.serving import run_server

    run_server(load_settings(), host, port)


def worker(
    queue: Annotated[Lane | None, Option(help="Serve this queue alone; by default both.")] = None,
    concurrency: Annotated[
        int, Option(min=1, help="Processes on that queue, or on the fast one. Each has its models.")
    ] = 1,
) -> None:
    """Run Celery workers: fast ones answer events, and slow ones index."""
    from bot.github.app import app_auth
    from bot.logs import start_logging
    from bot.settings import load_settings
    from bot.store import database
    from worker.process import require_models, run_workers

    start_logging()
    settings = load_settings()
    app_auth(settings)
    database.migrate(database.connect(settings))
    require_models(settings)
    run_workers(settings, {queue: concurrency} if queue else {Lane.FAST: concurrency, Lane.SLOW: 1})


def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from bot.settings import load_settings
    from bot.store import database

    engine = database.connect(load_settings())
    database.migrate(engine)
    print(f"{engine.url} is up to date.")
