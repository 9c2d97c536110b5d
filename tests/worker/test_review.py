import base64
import re
import time
from datetime import UTC

import pytest

from bot.store.tables import Review, now
from tests.fake_github import Fault
from tests.support import shop as story
from worker.jobs import MAX_ATTEMPTS

LOUD = "review: {threshold: 0}"
MANY = {
    f"shop/part{n}.py": f"def part{n}(order):\n    return order.total * {n} + 1\n" for n in range(5)
}


@pytest.fixture
def pull(shop, hosted, configure):
    configure(LOUD)
    return hosted.open_pull(shop.propose())


def commented(pull):
    return [comment["path"] for comment in pull.review_comments]


def test_one_review_on_the_added_lines_then_a_check(shop, hosted, pull, worker, github):
    delivery = worker.handle(pull)

    [review], [comment], [check] = pull.reviews, pull.review_comments, hosted.check_runs
    assert (delivery.state, delivery.outcome) == ("done", "posted 1 comment")
    assert (review["state"], review["commit_id"]) == ("COMMENTED", pull.head)
    assert comment["path"] == "shop/retry.py"
    assert {comment["line"], comment.get("start_line", comment["line"])} <= set(
        story.NEW_DELAY_LINES
    )
    assert f"{github.url}/acme/shop/commit/{shop.fix}" in comment["body"]
    assert (check["head_sha"], check["conclusion"]) == (pull.head, "success")
    assert f"/blob/{pull.head}/shop/retry.py#L" in check["output"]["summary"]
    [row] = worker.rows(Review)
    assert (row.repository_id, row.head, row.lines_scored) == (hosted.id, pull.head, 5)
    assert [f.end_line for f in row.findings if f.inline] == [comment["line"]]


def test_the_diff_starts_at_the_merge_base(shop, hosted, pull, worker):
    start = hosted.git("rev-parse", "main")
    shop.git("checkout", "-q", "main")
    hosted.push(shop.edit("Move on", "shop/invoice.py", "> 100", "> 99"))

    worker.handle(pull)

    assert [(row.base, row.lines_scored) for row in worker.rows(Review)] == [(start, 5)]


@pytest.mark.parametrize(
    ("config", "count"),
    [
        ("review: {threshold: 1}", 0),
        (LOUD, 3),
        ("review: {threshold: 0, max_comments: 1}", 1),
        ("review: {threshold: 0, max_comments: 0}", 0),
        ("review: {threshold: 0, max_comments: 9}", 6),
        ("review: {threshold: 0, max_comments: 9}\nignore: ['part*.py']", 1),
        ("review: {threshold: 1, paths: [{match: part1.py, threshold: 0}]}", 1),
    ],
)
def test_the_configuration_decides_how_much_is_said(shop, hosted, worker, configure, config, count):
    configure(config)
    pull = hosted.open_pull(shop.propose(files=MANY))

    assert worker.handle(pull).state == "done"
    assert (len(pull.review_comments), len(pull.reviews)) == (count, min(count, 1))


def test_a_pull_request_cannot_change_its_own_rules(shop, hosted, worker, configure):
    configure(LOUD)
    pull = hosted.open_pull(shop.propose(files={".github/riskline.yml": "ignore: ['*']"}))

    worker.handle(pull)

    assert commented(pull) == ["shop/retry.py"]


def test_invalid_settings_silence_it_and_the_check_says_why(hosted, pull, worker, configure):
    configure("review: {threshold: 0, max_coments: 1}")

    worker.handle(pull)

    [check] = hosted.check_runs
    assert (pull.reviews, check["conclusion"]) == ([], "neutral")
    assert "did you mean max_comments?" in check["output"]["summary"]


def test_shadow_mode_stores_and_posts_nothing(hosted, pull, worker, configure):
    configure(f"shadow: true\n{LOUD}")

    worker.handle(pull)

    assert (len(worker.rows(Review)), pull.reviews, hosted.check_runs) == (1, [], [])


def test_the_check_fails_and_annotates_only_when_asked(hosted, pull, worker, configure):
    configure("review: {fail_above: 0, annotations: true}")
    worker.handle(pull)
    [check] = hosted.check_runs
    annotations = list(check["annotations"])
    assert (check["conclusion"], annotations[0]["path"]) == ("failure", "shop/retry.py")

    configure("review: {annotations: true}")
    worker.handle(pull, "reopened")

    assert [(c["conclusion"], c["annotations"]) for c in hosted.check_runs] == [
        ("success", annotations)
    ]


@pytest.mark.parametrize(
    ("skip", "details", "why"),
    [
        ("", {"draft": True}, "it is a draft"),
        ("", {"author": "updater[bot]"}, "a bot opened it"),
        ("authors: '@Intern'", {"author": "intern"}, "its author is skipped"),
        ("labels: no-review", {"labels": ["No-Review"]}, "it has a skipped label"),
        ("titles: wip", {"title": "[WIP] Retry"}, "its title is skipped"),
        ("base_branches: 'ma*'", {}, "its base branch is skipped"),
    ],
)
def test_a_skip_never_looks_like_a_clean_review(
    shop, hosted, worker, configure, skip, details, why
):
    configure(f"review: {{threshold: 0, skip: {{{skip}}}}}")
    pull = hosted.open_pull(shop.propose(), **details)

    worker.handle(pull)

    [check] = hosted.check_runs
    assert (pull.reviews, check["conclusion"]) == ([], "skipped")
    assert check["output"]["title"] == f"Not reviewed: {why}"


def test_a_late_event_for_a_closed_pull_request_does_nothing(hosted, pull, worker):
    guid, pull.state = worker.store(pull), "closed"

    assert worker.run(guid).outcome == "skipped: it is closed"
    assert (pull.reviews, hosted.check_runs) == ([], [])


def test_repeats_and_rebases_say_nothing_twice(shop, hosted, pull, worker):
    worker.handle(pull)
    worker.handle(pull)
    assert (len(pull.reviews), len(hosted.check_runs), len(worker.rows(Review))) == (1, 1, 1)

    shop.git("checkout", "-q", "main")
    hosted.push(
        shop.edit("Shift the lines", "shop/retry.py", "import random", "import os\nimport random")
    )
    pull.push(shop.propose("rebased"))

    assert worker.handle(pull, "synchronize").outcome == "stored; nothing new to say"
    assert (len(pull.reviews), len(hosted.check_runs), len(worker.rows(Review))) == (1, 2, 2)


def test_one_budget_covers_every_push(shop, pull, worker):
    worker.handle(pull)
    for name, text in MANY.items():
        pull.push(shop.commit("More", {name: text}))
        worker.handle(pull, "synchronize")

    assert len(set(commented(pull))) == len(commented(pull)) == 3


def test_its_own_comment_is_found_on_a_later_page_and_a_copy_does_not_count(pull, worker):
    worker.handle(pull)
    copies = [{**pull.review_comments[0], "author": "stranger"}] * 120
    pull.review_comments = list(copies)

    worker.handle(pull)
    worker.handle(pull)

    assert len(pull.review_comments) == len(copies) + 1


def test_a_file_that_github_shows_no_patch_for_is_left_to_the_check(
    shop, hosted, worker, configure
):
    configure(LOUD)
    files = {f"notes/{n}.txt": str(n) for n in range(120)} | {"shop/z it's größe.py": story.INVOICE}
    pull = hosted.open_pull(shop.propose(files=files), without_patch={"shop/retry.py"})

    worker.handle(pull)

    assert set(commented(pull)) == {"shop/z it's größe.py"}
    assert "shop/retry.py#L" in hosted.check_runs[0]["output"]["summary"]


def test_a_review_that_was_stored_before_a_502_is_not_posted_again(hosted, pull, worker, github):
    github.faults.append(Fault("POST .*/reviews", 502, after_storing=True))

    delivery = worker.handle(pull)
    assert delivery.state == "pending"

    assert worker.run(delivery.delivery).state == "done"
    assert (len(pull.reviews), len(hosted.check_runs)) == (1, 1)


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (403, {"retry-after": "900"}, 900),
        (429, {}, 60),
        (403, {"x-ratelimit-remaining": "0"}, 3000),
    ],
)
def test_a_rate_limit_puts_the_job_off_for_as_long_as_told(
    pull, worker, github, status, headers, seconds
):
    reset = {"x-ratelimit-reset": str(int(time.time()) + 3000)}
    github.faults.append(Fault("GET .*/pulls/1$", status, headers | reset))

    delivery = worker.handle(pull)

    wait = (delivery.not_before.replace(tzinfo=UTC) - now()).total_seconds()
    assert (delivery.state, delivery.attempts) == ("pending", 0)
    assert wait == pytest.approx(seconds, abs=20)


def test_a_revoked_token_is_replaced(pull, worker, github):
    worker.handle(pull)
    github.tokens.clear()

    assert worker.run(worker.handle(pull).delivery).state == "done"


def test_endless_server_errors_end_the_job(pull, worker, github):
    github.faults += [Fault("GET .*/pulls/1$", 500) for _ in range(MAX_ATTEMPTS)]
    guid = worker.store(pull)

    states = [worker.run(guid).state for _ in range(MAX_ATTEMPTS)]

    assert states == ["pending"] * (MAX_ATTEMPTS - 1) + ["failed"]


def test_a_suspended_installation_is_not_retried(pull, worker, github):
    github.installation.suspended = True

    delivery = worker.handle(pull)

    assert (delivery.state, "suspended" in delivery.outcome) == ("failed", True)


def test_the_review_stands_without_permission_for_checks(hosted, pull, worker, github):
    del github.installation.permissions["checks"]

    assert (worker.handle(pull).state, len(pull.reviews), hosted.check_runs) == ("done", 1, [])


def test_a_repository_renamed_after_the_event_is_followed(hosted, pull, worker):
    guid = worker.store(pull)
    hosted.rename("acme/store")

    worker.run(guid)

    assert "/acme/store/commit/" in pull.review_comments[0]["body"]


def test_the_token_is_for_one_repository_and_never_reaches_the_disk(
    shop, hosted, pull, worker, github
):
    github.host(shop.path, "acme/other")

    worker.handle(pull)

    [(text, token)] = github.tokens.items()
    assert token.repository_ids == {hosted.id}
    home = worker.services.settings.home
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert text.encode() not in stored
    assert base64.b64encode(f"x-access-token:{text}".encode()) not in stored
    assert home.stat().st_mode & 0o077 == 0


def test_a_commit_title_stays_text(shop, hosted, worker, configure):
    title = "Fix `x` for @everyone, closes #1 <img src=x> \x1b[31m"
    shop.edit(title, "shop/retry.py", "min(attempt, 32)", "min(attempt, 31)")
    configure(LOUD)
    pull = hosted.open_pull(shop.edit("Again", "shop/retry.py", "31)", "30)"))

    worker.handle(pull)

    body = pull.review_comments[0]["body"].partition("\n")[2]
    assert "`` Fix `x` for @everyone, closes #1 <img src=x> \ufffd[31m ``" in body
    assert not re.search("[@#<\x1b]", re.sub(r"(`+).+?\1", "", body))
