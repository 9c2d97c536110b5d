"""Running the next job, and deciding what a failure means."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pkgutil import resolve_name

import structlog
from sqlalchemy.exc import SQLAlchemyError

from bot import metrics
from bot.errors import GoneError, RateLimitedError, RefusedError, ServiceError
from bot.github.app import redacted
from bot.hints import Kind, Lane
from bot.store.jobs import WORKER_DIED, Claim, Jobs
from bot.store.tables import State
from ml.errors import AnalysisError
from ml.text import printable
from worker.caches import is_disk_full
from worker.context import Context, Services

MAX_ATTEMPTS = 5
DISK_FULL = "the worker's disk is full: free some space, or lower RISKLINE_CACHE_QUOTA_GB"

# By name, so that a process imports torch only for a job that needs it. Each gives its outcome.
_JOBS = {
    Kind.REVIEW: "worker.review:review",
    Kind.TRIAGE: "worker.triage:triage",
    Kind.COMMAND: "worker.commands:obey",
    Kind.RERUN: "worker.checks:rerun",
    Kind.MERGE_GROUP: "worker.checks:pass_merge_group",
    Kind.REPORT: "worker.checks:report_failure",
    Kind.SYNC: "worker.installations:sync",
    Kind.LEARN: "worker.learning:learn",
    Kind.CALIBRATE: "worker.calibration:recalibrate",
    Kind.POLL: "worker.outcomes:poll_reactions",
    Kind.REDELIVER: "worker.redelivery:redeliver_missed",
    Kind.UPKEEP: "worker.installations:upkeep",
}
# A merge may be waiting for these, so they outlast some hours of GitHub being down.
_ATTEMPTS = {Kind.REPORT: 30, Kind.MERGE_GROUP: 30}
_FIRST_RETRY_SECONDS = 3  # then four times as long after each failure
_LONGEST_RETRY_SECONDS = 900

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
            outcome = printable(_run(services, claim))
        except Exception as error:
            ending = _record_failure(services, claim, error)
        else:
            ending = "done"
            jobs.finish(claim, State.DONE, outcome)
            log.info(outcome, seconds=round(time.monotonic() - started, 2))
    metrics.job_ended(hint.kind, ending, time.monotonic() - started)
    return True


def _attempts_left(claim: Claim) -> int:
    return _ATTEMPTS.get(claim.hint.kind, MAX_ATTEMPTS) - claim.attempt


def _run(services: Services, claim: Claim) -> str:
    if _attempts_left(claim) < 0:  # the last attempt never came back
        raise ServiceError(WORKER_DIED)
    try:
        with _renewing(services.jobs, claim), Context(services, claim) as context:
            return str(resolve_name(_JOBS[claim.hint.kind])(context))
    except GoneError as error:
        return f"skipped: {error}"


def _record_failure(services: Services, claim: Claim, error: Exception) -> str:
    """Gives what became of the job, in a word."""
    jobs, hint = services.jobs, claim.hint
    expected = isinstance(error, ServiceError | AnalysisError)
    why = redacted(printable(str(error) if expected else repr(error)))[:1000]
    # A check may be public, so it gets none of the operator's paths and addresses.
    cause = why.replace(str(services.settings.home), "…") if expected else type(error).__name__
    if is_disk_full(services.settings):
        why = cause = DISK_FULL
    log.warning("job failed", error=why, attempt=claim.attempt, exc_info=not expected)
    if isinstance(error, RateLimitedError):
        jobs.put_off(claim, error.seconds, why, rate_limit=True)
        return "rate_limited"
    if isinstance(error, RefusedError) or _attempts_left(claim) <= 0:
        report = replace(hint, kind=Kind.REPORT, detail=cause)
        jobs.finish(claim, State.FAILED, why, then=[report] * (hint.kind is Kind.REVIEW))
        return "failed"
    seconds = _FIRST_RETRY_SECONDS * 4 ** (claim.attempt - 1)
    jobs.put_off(claim, min(seconds, _LONGEST_RETRY_SECONDS), why)
    return "retried"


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
