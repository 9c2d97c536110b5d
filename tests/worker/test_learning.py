import math
import random

import pytest

from bot.hints import Lane
from bot.store.tables import FixedIssue, Flag, Job, Repository, Review, Triage
from tests.support.shop import BODY, LOUD, NEW_DELAY, TITLE
from worker import scoring
from worker.calibration import proven_shift
from worker.fixed_issues import closed_by

ON_BOTH = pytest.mark.parametrize("worker_database", ["sqlite", "postgres"], indirect=True)


def test_a_push_to_the_default_branch_is_indexed_on_the_slow_lane(shop, hosted, worker, github):
    assert worker.receive(github.events.of_push(hosted)).state == "pending"

    worker.run(Lane.SLOW)

    assert [row.indexed_commit for row in worker.rows(Repository)] == [shop.fix]
    folder = worker.settings.home / "repositories" / str(hosted.id)
    assert list(folder.glob(f"history*/*{shop.fix}*")), list(folder.iterdir())
    assert list(folder.glob("search*"))


def test_a_pull_request_during_the_first_index_is_reviewed_then_and_again_after(
    hosted, pull, worker, monkeypatch
):
    monkeypatch.setattr(scoring, "SHORT_HISTORY", 1)

    worker.handle(pull)
    [check] = hosted.check_runs
    assert "No history was available" in check["output"]["summary"]
    assert "shop/retry.py#L" in check["output"]["summary"]

    worker.run(*Lane)
    assert "No history" not in check["output"]["summary"]
    assert [review.has_history for review in worker.rows(Review)] == [True]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Fixes #1, closes: #2 and resolved GH-3", {1, 2, 3}),
        ("fix acme/shop#4\nFixed https://github.com/Acme/shop/issues/5", {4, 5}),
        ("Fixes other/shop#1, prefixes #2, see #3, fixes #4th", set()),
    ],
)
def test_closing_keywords(text, numbers):
    assert closed_by(text, "acme/shop") == numbers


@ON_BOTH
@pytest.mark.parametrize("closed_in", ["commit", "pull request"])
def test_a_closed_issue_is_linked_to_its_fix_which_judges_the_suggestion(
    shop, hosted, worker, closed_in
):
    issue, secret = hosted.open_issue(TITLE, BODY), hosted.open_issue("XSS in invoices")
    worker.handle(issue)
    words = "Fixes #1, fixes #2"
    message = f"Allow full coupons\n\n{words * (closed_in == 'commit')}"
    fix = shop.edit(message, "shop/invoice.py", "> 100", "> 101")
    hosted.open_pull(fix, body=words * (closed_in != "commit")).merge(fix)
    issue.state = secret.state = "closed"

    worker.learn(hosted)

    [linked], [triage] = worker.rows(FixedIssue), worker.rows(Triage)
    assert (linked.number, linked.commit, linked.paths) == (1, fix, ["shop/invoice.py"])
    assert [s.path for s in triage.suggestions if s.hit] == ["shop/invoice.py"]
    assert {s.hit for s in triage.suggestions[1:]} == {False}


def test_a_similar_fixed_issue_is_named_in_its_own_repository_alone(shop, hosted, worker, github):
    hosted.open_issue(f"{TITLE} zebra", BODY, state="closed")
    hosted.push(shop.edit("Fix #1", "shop/invoice.py", "> 100", "> 101"))
    worker.learn(hosted)
    other = github.host(shop.path, "acme/other")
    other.push(shop.fix)
    other.open_issue("So that the numbers differ")
    here, there = hosted.open_issue(TITLE, BODY), other.open_issue(TITLE, BODY)

    worker.handle(here)
    worker.handle(there)

    assert f"[#1]({github.url}/acme/shop/issues/1) `{TITLE} zebra`" in here.comments[0]["body"]
    assert "zebra" not in there.comments[0]["body"]
    assert "acme/shop" not in there.comments[0]["body"]


def test_flagged_lines_that_change_before_the_merge_are_recorded(shop, pull, worker):
    worker.handle(pull)
    pull.push(shop.edit("Simplify", "shop/retry.py", NEW_DELAY, "    delay = base\n"))
    pull.merge(pull.head)

    worker.handle(pull, "closed")

    assert [flag.changed_before_merge for flag in worker.rows(Flag)] == [True]


@pytest.mark.parametrize(
    ("title", "name", "days", "is_fix"),
    [
        ("Fix the cap", "shop/retry.py", 300, True),
        ("Fix the cap", "shop/backoff.py", 1, True),
        ("Fix the cap", "shop/retry.py", 400, False),
        ("Rework the cap", "shop/retry.py", 1, False),
    ],
)
def test_a_later_fix_is_recorded(shop, hosted, pull, worker, title, name, days, is_fix):
    worker.handle(pull)
    pull.merge(pull.head)
    worker.handle(pull, "closed")
    shop.edit("Fix another line", "shop/retry.py", "status >= 500", "status > 499")
    (shop.path / "shop/retry.py").rename(shop.path / name)
    shop.commit("Tidy", days_later=days)
    later = shop.edit(title, name, NEW_DELAY, "    delay = base\n")
    hosted.push(shop.commit("More", {"README": "More"}))

    worker.learn(hosted)

    [flag] = worker.rows(Flag)
    assert (flag.changed_before_merge, flag.fixed_by) == (False, later if is_fix else None)


@ON_BOTH
def test_reactions_are_polled(hosted, pull, worker):
    issue = hosted.open_issue(TITLE, BODY)
    worker.handle(pull)
    worker.handle(issue)
    pull.review_comments[0]["reactions"] += [("a", "+1"), ("b", "+1"), ("c", "-1"), ("d", "eyes")]
    issue.comments[0]["reactions"] += [("a", "-1")]

    worker.upkeep()

    rows = [*worker.rows(Flag), *worker.rows(Triage)]
    assert [(row.thumbs_up, row.thumbs_down) for row in rows] == [(2, 1), (0, 1)]


def outcomes(count, shift, seed=0):
    rng = random.Random(seed)
    logits = [rng.uniform(-4, -1) for _ in range(count)]
    return [(1 / (1 + math.exp(-x)), rng.random() < 1 / (1 + math.exp(-x - shift))) for x in logits]


@pytest.mark.parametrize(
    ("history", "shift"),
    [
        (outcomes(6000, 1), 1),
        (outcomes(6000, -1), -1),
        (outcomes(4000, 1) + outcomes(2000, 0), 0),
        (outcomes(6000, -9), 0),
        ([], 0),
    ],
    ids=["more fixes", "fewer", "no longer so", "no fix is recognised", "too young"],
)
def test_a_shift_is_adopted_only_if_it_suits_the_latest_changes(history, shift):
    assert proven_shift(history) == pytest.approx(shift, abs=0.15 * abs(shift))


def test_a_repository_where_everything_needs_a_fix_gets_higher_odds(
    shop, hosted, worker, configure
):
    text = "def part(order):\n    return order.total * {}\n"
    for n in range(18):
        shop.commit("Add a part", {f"shop/part{n}.py": text.format(n)})
        shop.commit("Fix that part", {f"shop/part{n}.py": text.format(-n - 1), "README": str(n)})
    shop.day += 400
    configure(LOUD)
    pull = hosted.open_pull(shop.propose())
    worker.handle(pull)
    [before] = worker.rows(Review)

    worker.learn(hosted)
    worker.learn(hosted)
    worker.handle(again := hosted.open_pull(pull.head))

    [stored], [_, after] = worker.rows(Repository), worker.rows(Review)
    assert (len(worker.rows(Job, kind="calibrate")), stored.shift > 0) == (1, True)
    risks = [max(f.probability for f in r.findings if f.kind == "risk") for r in (before, after)]
    odds = [risk / (1 - risk) for risk in risks]
    assert math.log(odds[1] / odds[0]) == pytest.approx(stored.shift, abs=0.01)
    assert "typical here: about 1 in" in again.review_comments[0]["body"]
