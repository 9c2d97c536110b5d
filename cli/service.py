"""serve, worker, scheduler and migrate."""

from typing import Annotated

from typer import Option

from bot.hints import Lane

Host = Annotated[str, Option(help="0.0.0.0 accepts connections from anywhere.")]
MonitoringPort = Annotated[
    int | None, Option(min=1, max=65_535, help="Serve /metrics, /healthz and /readyz here.")
]

_LOOPBACK = "127.0.0.1"


def serve(
    port: Annotated[int, Option(min=1, max=65_535)] = 8000,
    host: Host = _LOOPBACK,
    scheduler: Annotated[bool, Option(help="Off only if `riskline scheduler` runs.")] = True,
) -> None:
    """Receive webhooks. With no broker set, also run the workers."""
    from bot.settings import load_settings
    from worker.serving import run_server

    run_server(load_settings(), host, port, schedules=scheduler)


def worker(
    queue: Annotated[Lane | None, Option(help="Serve this queue alone; by default both.")] = None,
    concurrency: Annotated[
        int, Option(min=1, help="Processes on that queue, or on the fast one. Each has its models.")
    ] = 1,
    port: MonitoringPort = None,
    host: Host = _LOOPBACK,
) -> None:
    """Run Celery workers: fast ones answer events, and slow ones index."""
    from bot.settings import load_settings
    from worker.serving import run_workers

    processes = {queue: concurrency} if queue else {Lane.FAST: concurrency, Lane.SLOW: 1}
    run_workers(load_settings(), processes, host, port)


def scheduler(port: MonitoringPort = None, host: Host = _LOOPBACK) -> None:
    """Start periodic and deferred jobs, in place of `serve`."""
    from bot.settings import load_settings
    from worker.serving import run_scheduler

    run_scheduler(load_settings(), host, port)


def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from bot.settings import load_settings
    from bot.store import database

    engine = database.connect(load_settings())
    database.migrate(engine)
    print(f"{engine.url} is up to date.")
