"""serve, worker and migrate."""

from typing import Annotated

import typer
from typer import Option


def serve(
    port: Annotated[int, Option(min=1, max=65_535)] = 8000,
    host: Annotated[str, Option(help="0.0.0.0 accepts connections from anywhere.")] = "127.0.0.1",
) -> None:
    """Receive webhooks. With no broker set, also run a worker."""
    from bot.settings import load_settings
    from worker.serving import run_server

    run_server(load_settings(), host, port)


def worker(
    concurrency: Annotated[int, Option(min=1, help="Processes, each with its own models.")] = 1,
) -> None:
    """Run a Celery worker."""
    from bot.github.app import app_auth
    from bot.logs import start_logging
    from bot.settings import load_settings
    from bot.store import database
    from worker.process import require_models, run_worker

    start_logging()
    settings = load_settings()
    app_auth(settings)
    database.migrate(database.connect(settings))
    require_models(settings)
    raise typer.Exit(run_worker(settings, concurrency))


def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from bot.settings import load_settings
    from bot.store import database

    engine = database.connect(load_settings())
    database.migrate(engine)
    print(f"{engine.url} is up to date.")
