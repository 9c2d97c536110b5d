import numpy as np
import pytest

from ml.errors import AnalysisError
from ml.git.repository import Repository
from ml.lines.backtest import backtest
from ml.lines.reviewer import Reviewer
from tests.support.repos import run_git


@pytest.fixture
def past(shop):
    """A change that a fix follows, one that none does, and one too recent to judge."""
    risky = shop.propose()
    fix = shop.edit("Fix the cap", "shop/retry.py", "MAX_DELAY - base", "MAX_DELAY", days_later=30)
    recent = shop.edit("Retry more", "shop/retry.py", ">= 500", ">= 429", days_later=400)
    return risky, fix, recent


@pytest.fixture
def run(scorer, tmp_path):
    def replayed(path, wanted=lambda commit: True):
        reviewer = Reviewer(Repository(path), scorer, tmp_path / f"cache-{path.name}")
        return {change.commit.sha: change for change in backtest(reviewer, "HEAD", wanted)}

    return replayed


def test_each_hit_is_tied_to_its_fix_and_recent_changes_are_not_judged(shop, past, run):
    risky, fix, recent = past

    changes = run(shop.path)

    assert {place: found.sha for place, found in changes[risky].fixes.items()} == {
        ("shop/retry.py", 13): fix
    }
    hits = [f for f in changes[risky].result.findings if changes[risky].fix_of(f)]
    assert [f.start_line <= 13 <= f.end_line for f in hits] == [True]
    assert changes[fix].fixes == {}
    assert [sha for sha, change in changes.items() if not change.is_judged] == [recent]


def test_a_commit_scores_the_same_without_its_future_and_in_a_review(
    shop, past, run, scorer, tmp_path
):
    risky = past[0]
    shop.git("branch", "then", risky)
    run_git(tmp_path, "clone", "-q", "--single-branch", "-b", "then", f"file://{shop.path}", "cut")
    assert Repository(tmp_path / "cut").find(past[1]) is None

    whole = run(shop.path)[risky].result
    others = [
        run(tmp_path / "cut")[risky].result,
        run(shop.path, lambda commit: commit.sha == risky)[risky].result,
        Reviewer(Repository(shop.path), scorer, tmp_path / "cache").review(shop.fix, risky),
    ]

    for other in others:
        np.testing.assert_allclose(other.files[0].scores, whole.files[0].scores, atol=1e-6)
        assert [f.reasons for f in other.findings] == [f.reasons for f in whole.findings]


def test_a_shallow_clone_is_refused(shop, run, tmp_path):
    run_git(tmp_path, "clone", "-q", "--depth=1", f"file://{shop.path}", "shallow")

    with pytest.raises(AnalysisError, match="--unshallow"):
        run(tmp_path / "shallow")
