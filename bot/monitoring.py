"""/healthz, /readyz and /metrics, which every long-running process can serve."""

from collections.abc import Sequence
from threading import Thread

from fastapi import FastAPI, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, PROCESS_COLLECTOR, CollectorRegistry
from prometheus_client import generate_latest as render
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from bot.hints import Lane
from bot.metrics import has_reported_ready
from bot.settings import Settings
from bot.store.jobs import Jobs


def monitored_app(
    settings: Settings,
    jobs: Jobs,
    threads: Sequence[Thread],
    collectors: Sequence[Collector],
    lanes: Sequence[Lane] = (),
) -> FastAPI:
    """`lanes` are those whose workers must have started for the process to be ready."""
    app, registry = FastAPI(title="Riskline", openapi_url=None), CollectorRegistry()
    for collector in (PROCESS_COLLECTOR, *collectors):
        registry.register(collector)

    @app.get("/healthz")
    async def alive() -> dict[str, str]:
        """Fails only for what a restart would mend, so never for another service."""
        if not all(thread.is_alive() for thread in threads):
            raise HTTPException(503, "a background thread has ended")
        return {"status": "ok"}

    @app.get("/readyz")
    def ready() -> dict[str, str]:
        """Not the broker: without it deliveries are still stored, and handled later."""
        if missing := settings.missing_credentials():
            raise HTTPException(503, f"it lacks {', '.join(missing)}")
        if not jobs.is_reachable():
            raise HTTPException(503, "the database does not answer")
        if not all(map(has_reported_ready, lanes)):
            raise HTTPException(503, "the models are loading")
        return {"status": "ok"}

    @app.get("/metrics")
    def metrics() -> Response:
        try:
            return Response(render(registry), media_type=CONTENT_TYPE_LATEST)
        except SQLAlchemyError:
            raise HTTPException(503, "the database does not answer") from None

    return app
