"""Running the job that a delivery asks for, and deciding what a failure means."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog
from sqlalchemy.exc import SQLAlchemyError

from bot.errors import RateLimitedError, RefusedError, ServiceError
from bot.events import Job
from bot.store.deliveries import LEASE_SECONDS, MAX_ATTEMPTS, Claim, Deliveries
from bot.store.tables import State
from ml.errors import AnalysisError
from ml.text import printable
from worker.context import Context, Services
from worker.review import review
from worker.triage import triage

_JOBS = {Job.REVIEW: review, Job.TRIAGE: triage}
_FIRST_RETRY_SECONDS = 3  # then four times as long after each failure

log = structlog.get_logger()


def handle(services: Services, guid: str) -> None:
    deliveries = Deliveries(services.database)
    claim = deliveries.claim(guid)
    if claim is None:
        return
    hint, started = claim.hint, time.monotonic()
    subject = f"{hint.repository}#{hint.number}"
    with structlog.contextvars.bound_contextvars(delivery=guid, job=str(hint.job), subject=subject):
        try:
            with _renewing(deliveries, claim):
                outcome = _JOBS[hint.job](Context(services, hint))
        except Exception as error:
            _record_failure(deliveries, claim, error)
        else:
            deliveries.finish(claim, State.DONE, printable(outcome))
            log.info(printable(outcome), seconds=round(time.monotonic() - started, 2))


def _record_failure(deliveries: Deliveries, claim: Claim, error: Exception) -> None:
    expected = isinstance(error, ServiceError | AnalysisError)
    why = printable(str(error) if expected else repr(error))
    if isinstance(error, RateLimitedError):
        deliveries.put_off(claim, error.seconds, why, counts=False)
    elif isinstance(error, RefusedError) or claim.attempt >= MAX_ATTEMPTS:
        deliveries.finish(claim, State.FAILED, why)
    else:
        deliveries.put_off(claim, _FIRST_RETRY_SECONDS * 4 ** (claim.attempt - 1), why, counts=True)
    log.warning("job failed", error=why, attempt=claim.attempt, exc_info=not expected)


@contextmanager
def _renewing(deliveries: Deliveries, claim: Claim) -> Iterator[None]:
    done = threading.Event()

    def renew() -> None:
        while not done.wait(LEASE_SECONDS / 4):
            with suppress(SQLAlchemyError):  # the next try is still in time
                deliveries.renew(claim)

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
