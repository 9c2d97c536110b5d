import pytest

from bot import metrics
from tests.fake_github.server import Fault


def attempts(outcome):
    [family] = metrics.JOBS.collect()
    counts = (s for s in family.samples if s.name.endswith("_count"))
    return sum(s.value for s in counts if s.labels == {"kind": "triage", "outcome": outcome})


@pytest.mark.parametrize(
    ("status", "outcome"), [(500, "retried"), (429, "rate_limited"), (400, "failed")]
)
def test_an_attempt_is_counted_by_how_it_ended(worker, github, hosted, status, outcome):
    github.faults.append(Fault("GET .*/issues/1$", status))
    before = attempts(outcome)

    worker.handle(hosted.open_issue("Crash"))

    assert attempts(outcome) == before + 1
