"""Running the next job, and deciding what a failure means."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pkgutil import resolve_name

import structlog
from sqlalchemy.exc import SQLAlchemyError

from bot.errors import RateLimitedError, RefusedError, ServiceError
from bot.hints import Kind, Lane
from bot.store.jobs import WORKER_DIED, Claim, Jobs
from bot.store.tables import State
from ml.errors import AnalysisError
from ml.text import printable
from worker.context import Context, Services

MAX_ATTEMPTS = 5

# By name, so that a process imports torch only for a job that needs it. Each gives its outcome.
_JOBS = {
    Kind.REVIEW: "worker.review:review",
    Kind.TRIAGE: "worker.triage:triage",
}
_FIRST_RETRY_SECONDS = 3  # then four times as long after each failure

log = structlog.get_logger()


def run_next(services: Services, lane: Lane) -> bool:
    """Whether there was a job."""
    jobs = services.jobs
    claim = jobs.claim(lane)
    if claim is None:
        return False
    hint, started = claim.hint, time.monotonic()
    subject = hint.repository + f"#{hint.number}" * bool(hint.number)
    with structlog.contextvars.bound_contextvars(
        delivery=claim.delivery, job=str(hint.kind), subject=subject
    ):
        try:
            if claim.attempt > MAX_ATTEMPTS:
                raise ServiceError(WORKER_DIED)
            with _renewing(jobs, claim):
                outcome = resolve_name(_JOBS[hint.kind])(Context(services, hint))
        except Exception as error:
            _record_failure(jobs, claim, error)
        else:
            jobs.finish(claim, State.DONE, printable(outcome))
            log.info(printable(outcome), seconds=round(time.monotonic() - started, 2))
    return True


def _record_failure(jobs: Jobs, claim: Claim, error: Exception) -> None:
    expected = isinstance(error, ServiceError | AnalysisError)
    why = printable(str(error) if expected else repr(error))
    if isinstance(error, RateLimitedError):
        jobs.put_off(claim, error.seconds, why, rate_limit=True)
    elif isinstance(error, RefusedError) or claim.attempt >= MAX_ATTEMPTS:
        jobs.finish(claim, State.FAILED, why)
    else:
        jobs.put_off(claim, _FIRST_RETRY_SECONDS * 4 ** (claim.attempt - 1), why)
    log.warning("job failed", error=why, attempt=claim.attempt, exc_info=not expected)


@contextmanager
def _renewing(jobs: Jobs, claim: Claim) -> Iterator[None]:
    done = threading.Event()

    def renew() -> None:
        while not done.wait(jobs.lease_seconds / 4):
            with suppress(SQLAlchemyError):  # the next try is still in time
                jobs.renew(claim)

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
