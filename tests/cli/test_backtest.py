import json
from datetime import UTC, datetime

import pytest

from tests.support.repos import DAY, EPOCH

HOSTILE = "Cap <script>alert(1)</script> \x1b[31m"


@pytest.fixture
def past(repo):
    """Forty rewrites of one function. A fix follows every other one; the last ten are recent."""
    commits, text = [], "def delay(attempt):\n    return {}\n"
    for number in range(40):
        commits.append(
            (1 + 400 * (number == 30), HOSTILE, {"a.py": text.format(f"{number} * base")})
        )
        if number % 2 == 0:
            commits.append((1, "Fix the delay", {"a.py": text.format(f"{number} * attempt")}))
            commits.append((1, "Rename", {"a.py": text.format(f"{number} * tries")}))
    repo.import_history([*commits, (1, "Add a picture", {"logo.png": "x"})])
    repo.write({".github/riskline.yml": "review: {threshold: 0}"})
    repo.git("remote", "add", "origin", "https://user:secret@example.com/a/b.git")
    return repo


def test_the_record_counts_recent_changes_apart_and_ties_hits_to_fixes(riskline, past):
    record = riskline("backtest", "--repo", past.path, "--format", "json").json()

    assert (record["commits"], record["recent"]["total"]) == (81, 20)
    # The first two changes have no earlier fix to cite, and so get no comment.
    assert record["current"]["changes"] == {"hits": 58, "total": 60}
    assert record["current"]["comments"] == {"hits": 14, "total": 58}
    assert record["any_range"] == {"hits": 15, "total": 60}
    assert record["recommended"] is None
    for example in record["examples"]:
        assert past.git("rev-parse", f"{example['fix']}^") == example["commit"]
    assert len(record["examples"]) == 10


def test_scores_are_those_of_review_for_each_commit_since_the_date(riskline, past, tmp_path):
    since = datetime.fromtimestamp(EPOCH + (past.day - 1) * DAY, UTC).date()
    scores = tmp_path / "scores.jsonl"

    assert not riskline("backtest", "--repo", past.path, "--since", since, "--scores", scores).error

    options = ("--head", "HEAD^", "--format", "json", "--all-lines")
    review = riskline("review", "--repo", past.path, *options).json()
    written = list(map(json.loads, scores.read_text().splitlines()))
    assert len(written) == 2
    assert written[1]["skipped"] == [{"path": "logo.png", "reason": "not Python or Java"}]
    assert written[0] == review


def test_the_page_stands_alone_and_keeps_titles_as_text(riskline, past, tmp_path):
    shown = riskline("backtest", "--repo", past.path, "--html", tmp_path / "page.html").out

    page = (tmp_path / "page.html").read_text()
    assert "Comments whose lines were later fixed" in shown
    assert page.count("<svg") >= 1
    assert "&lt;script&gt;" in page
    assert 'href="https://example.com/a/b/commit/' in page
    assert not any(text in page for text in ("<script", "<link", "src=", "url(", "secret", "\x1b"))
    assert "\x1b" not in shown


def test_a_young_repository_and_a_bad_date_get_plain_answers(riskline, shop):
    assert "0 are a year old" in riskline("backtest", "--repo", shop.path).out
    assert (
        "Replayed 0 commits"
        in riskline("backtest", "--repo", shop.path, "--since", "2099-01-01").out
    )
    assert "like 2024-03-31" in riskline("backtest", "--since", "last week").error
