"""The Celery task. Only pool processes import torch; their parent never does."""

import faulthandler
import gc
import os
import threading
from functools import cache
from typing import TYPE_CHECKING

import structlog
from celery import shared_task
from celery.signals import setup_logging, worker_process_init, worker_process_shutdown
from sqlalchemy.exc import SQLAlchemyError

from bot import metrics
from bot.hints import Lane
from bot.logs import start_logging
from bot.queue import TASK, Queue
from bot.settings import Settings, load_settings
from ml.cores import YOUNG_OBJECTS

if TYPE_CHECKING:
    from worker.context import Services

LANE_VARIABLE = "RISKLINE_WORKER_LANE"  # how a pool process learns which lane it serves

_TIME_LIMIT = 1800  # seconds; a job may have to clone and index a large repository
_POLL_SECONDS = 5

_busy, _ending = threading.Lock(), threading.Event()


@cache
def _services() -> "Services":
    from worker.context import Services

    return Services.start(load_settings())


@cache
def _queue() -> Queue:
    return Queue(_services().settings)


@setup_logging.connect  # type: ignore[untyped-decorator]
def _log_our_way(**_: object) -> None:
    """Celery leaves logging alone once this signal has a receiver."""
    start_logging()


@worker_process_init.connect  # type: ignore[untyped-decorator]
def _warm_up(**_: object) -> None:
    lane = Lane(os.environ[LANE_VARIABLE])
    gc.set_threshold(YOUNG_OBJECTS)
    if lane is Lane.FAST:  # a slow process may never need the models
        _services().load_models()
        gc.freeze()  # or each collection during a job would walk all of torch again
    threading.Thread(target=_poll_without_broker, args=(lane, _queue()), daemon=True).start()
    metrics.report_ready(lane)


@worker_process_shutdown.connect  # type: ignore[untyped-decorator]
def _drain(**_: object) -> None:
    _ending.set()
    _busy.acquire()


@shared_task(name=TASK)  # type: ignore[untyped-decorator]
def run_next_job(lane: str) -> None:
    _work(Lane(lane))


def _poll_without_broker(lane: Lane, queue: Queue) -> None:
    """The jobs are in the database, so they need not wait for Redis to come back."""
    while not _ending.wait(_POLL_SECONDS):
        while not (_ending.is_set() or queue.is_reachable()) and _work(lane):
            pass


def _work(lane: Lane) -> bool:
    """Run one job, if there is one, and wake workers for whatever else is ready."""
    from worker.jobs import run_next

    with _busy:
        # Ends the process even within native code, and shows where it stood.
        faulthandler.dump_traceback_later(_TIME_LIMIT, exit=True, file=2)
        try:
            if run_next(_services(), lane):
                for ready in _services().jobs.ready_lanes():
                    _queue().wake(ready)
                return True
        except SQLAlchemyError as error:  # the lease will lapse, and the sweep takes it from there
            structlog.get_logger().warning("the database is away", error=type(error).__name__)
        finally:
            faulthandler.cancel_dump_traceback_later()
    return False


def check_models(settings: Settings) -> None:
    """Raises ModelError unless both load. The first time, this also fetches the base model."""
    from ml.issues.locator import Locator
    from ml.lines.scorer import LineScorer

    scorer, locator = LineScorer(*settings.model_source), Locator(*settings.model_source)
    scorer.load()
    # These are otherwise read at first use, when a failure could no longer stop the start.
    locator.encoder.base.tokenize(["ready"], 1)
    locator.encoder.base.file("config.json")
