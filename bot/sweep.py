"""The clock of the service. Each receiver runs it; the database sees that nothing is done twice."""

import threading
import time

import structlog
from sqlalchemy.exc import SQLAlchemyError

from bot.hints import Hint, Kind
from bot.queue import Queue
from bot.settings import Settings
from bot.store.jobs import Jobs

_SWEEP_SECONDS = 2
_UPKEEP_SECONDS = 6 * 3600

log = structlog.get_logger()


def sweep(settings: Settings, jobs: Jobs, queue: Queue, stop: threading.Event) -> None:
    """Until stopped: schedule, take jobs back from dead workers, and wake the living."""
    periods = {Kind.REDELIVER: settings.redelivery_seconds, Kind.UPKEEP: _UPKEEP_SECONDS}
    scheduled: dict[Kind, str] = {}
    while not stop.wait(_SWEEP_SECONDS):
        try:
            for kind, seconds in periods.items():
                period = f"{kind} {int(time.time()) // seconds * seconds}"
                if scheduled.get(kind) != period and not settings.missing_credentials():
                    jobs.store(period, "schedule", [Hint(kind)])
                    scheduled[kind] = period
            jobs.release_lapsed()
            for lane in jobs.ready_lanes():
                queue.wake(lane)
        except SQLAlchemyError as error:
            log.warning("the sweep cannot reach the database", error=type(error).__name__)
