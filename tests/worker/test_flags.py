"""Our comments over the life of a pull request."""

import pytest

from bot.store.tables import Flag, Job, Review
from tests.support.shop import LOUD, NEW_DELAY


def standings(worker):
    return [flag.standing for flag in worker.rows(Flag)]


def test_several_events_at_once_and_one_later_make_one_review(hosted, pull, worker, github):
    for action in ("synchronize", "opened", "opened"):
        worker.store(github.events.of_subject(pull, action))
    worker.run()
    worker.handle(pull)

    assert {job.state for job in worker.rows(Job)} == {"done"}
    assert (len(pull.reviews), len(hosted.check_runs), len(worker.rows(Review))) == (1, 1, 1)


@pytest.mark.parametrize("how", ["rebase", "merge"])
def test_a_rebase_or_a_merge_of_the_base_says_nothing_new(shop, hosted, pull, worker, how):
    worker.handle(pull)
    [comment] = pull.review_comments
    body, [before] = comment["body"], worker.rows(Flag)
    shop.git("checkout", "-q", "main")
    hosted.push(shop.edit("Shift", "shop/retry.py", "import random", "import os\n" * 30))
    shop.git("checkout", "-q", "faster-retries")
    shop.git(how, "main")
    pull.push(shop.git("rev-parse", "HEAD"))

    assert worker.handle(pull, "synchronize").outcome == "stored; nothing new to say"
    assert [c["body"] for c in pull.review_comments] == [body]
    assert [flag.start_line for flag in worker.rows(Flag)] == [before.start_line + 30]
    assert len({run["head_sha"] for run in hosted.check_runs}) == len(hosted.check_runs) == 2


def test_one_budget_covers_every_push(shop, hosted, worker, configure):
    rewrites = shop.fix_parts([f"shop/part{n}.py" for n in range(4)])
    configure(LOUD)
    pull = hosted.open_pull(shop.propose())
    worker.handle(pull)

    for name, text in rewrites.items():
        pull.push(shop.commit("More", {name: text}))
        worker.handle(pull, "synchronize")

    assert len({c["path"] for c in pull.review_comments}) == len(pull.review_comments) == 3


def test_a_finding_that_goes_is_folded_away_and_restored_on_return(shop, pull, worker, configure):
    configure("review: {threshold: 0, max_comments: 1}")
    shop.git("checkout", "--quiet", pull.head)
    worker.handle(pull)
    [comment], first = pull.review_comments, pull.head
    body = comment["body"]

    pull.push(shop.edit("Simplify", "shop/retry.py", NEW_DELAY, "    delay = base\n"))
    worker.handle(pull, "synchronize")
    assert "<summary>These lines have since changed</summary>" in comment["body"]
    assert standings(worker) == ["gone"]

    pull.push(first)
    worker.handle(pull, "synchronize")
    assert ([c["body"] for c in pull.review_comments], standings(worker)) == ([body], ["open"])


def test_a_finding_that_only_scores_lower_has_not_gone(pull, worker, configure):
    worker.handle(pull)
    configure("review: {threshold: 1}")

    worker.handle(pull, "reopened")

    assert standings(worker) == ["open"]


def test_a_deleted_comment_never_returns(shop, pull, worker):
    worker.handle(pull)
    pull.review_comments.clear()
    pull.push(shop.commit("More", {"README": "More"}))

    worker.handle(pull, "synchronize")

    assert (pull.review_comments, standings(worker)) == ([], ["dismissed"])


def test_its_own_comment_is_found_on_a_later_page_and_a_copy_does_not_count(hosted, pull, worker):
    worker.handle(pull)
    other = hosted.open_pull(pull.head)
    authors = ["stranger", "riskline-test", "another-app[bot]"] * 40
    other.review_comments = [{**pull.review_comments[0], "author": name} for name in authors]

    worker.handle(other)
    worker.handle(other)

    assert (len(other.review_comments), standings(worker)) == (121, ["open", "open"])


def test_its_comments_are_still_its_own_after_the_app_is_renamed(pull, worker, github):
    worker.handle(pull)
    github.show.slug, pull.review_comments[0]["author"] = "renamed", "renamed[bot]"

    worker.handle(pull)

    assert (len(pull.reviews), standings(worker)) == (1, ["open"])
