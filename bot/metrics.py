"""What Prometheus is told. No metric names a repository, an account or a path."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from prometheus_client import Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from bot.hints import Lane
from bot.store.jobs import Jobs
from bot.store.tables import State, now

_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)

# No metric joins the global registry: each kind of process serves only those that it feeds.
WEBHOOKS = Histogram(
    "riskline_webhook_seconds", "Time to answer a webhook.", ["status"], registry=None
)
JOBS = Histogram(
    "riskline_job_seconds",
    "Time that an attempt at a job took, by how it ended.",
    ["kind", "outcome"],
    buckets=_SECONDS,
    registry=None,
)
_STAGES = Histogram(
    "riskline_stage_seconds",
    "Time in a job's stage.",
    ["stage"],
    buckets=_SECONDS,
    registry=None,
)
_RATE_LIMIT = {
    header: Gauge(name, meaning, ["installation"], multiprocess_mode="mostrecent", registry=None)
    for header, name, meaning in [
        ("x-ratelimit-remaining", "riskline_rate_limit_remaining", "Requests left, as last told."),
        ("x-ratelimit-limit", "riskline_rate_limit", "Requests that GitHub allows in an hour."),
        ("x-ratelimit-reset", "riskline_rate_limit_reset_seconds", "Unix time of the next refill."),
    ]
}


def stage(name: str) -> AbstractContextManager[object]:
    return _STAGES.labels(name).time()


def job_ended(kind: str, outcome: str, seconds: float) -> None:
    JOBS.labels(kind, outcome).observe(seconds)


def note_rate_limit(installation_id: int, headers: Mapping[str, str]) -> None:
    for header, gauge in _RATE_LIMIT.items():
        if (value := headers.get(header, "")).isdecimal():
            gauge.labels(installation_id).set(int(value))


class Backlog(Collector):
    """Read from the database at each scrape: the broker's messages say nothing of what waits."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def collect(self) -> Iterator[GaugeMetricFamily]:
        depth = GaugeMetricFamily("riskline_queue_depth", "Jobs ready to start.", labels=["queue"])
        age = GaugeMetricFamily(
            "riskline_queue_age_seconds", "How long the oldest has been due.", labels=["queue"]
        )
        waiting = self._jobs.waiting()
        for lane in Lane:
            count, since = waiting.get(lane, (0, None))
            depth.add_metric([lane], count)
            age.add_metric([lane], (now() - since).total_seconds() if since else 0)
        states = GaugeMetricFamily("riskline_jobs", "Jobs that are not done.", labels=["state"])
        for state in (State.PENDING, State.RUNNING, State.FAILED):
            states.add_metric([state], self._jobs.count(state))
        yield from (depth, age, states)


@contextmanager
def from_children() -> Iterator[Collector]:
    """Processes that are spawned meanwhile keep their figures in files, which this adds up."""
    with tempfile.TemporaryDirectory(prefix="riskline-metrics-") as folder:
        os.environ[_FOLDER] = folder
        try:
            yield MultiProcessCollector(None, folder)  # type: ignore[no-untyped-call]
        finally:
            del os.environ[_FOLDER]


def report_ready(lane: Lane) -> None:
    Path(os.environ[_FOLDER], f"{lane}.ready").touch()


def has_reported_ready(lane: Lane) -> bool:
    """Whether a child has got as far as taking jobs."""
    return Path(os.environ[_FOLDER], f"{lane}.ready").exists()
