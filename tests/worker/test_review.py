import pytest

from bot.store.tables import Flag, Review
from tests.fake_github import Fault
from tests.support import shop as story
from tests.support.shop import LOUD

PARTS = [f"shop/part{n}.py" for n in range(5)]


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
    [file] = row.files
    scored = [text for _, score, text in file["lines"] if score is not None]
    assert (file["path"], scored) == ("shop/retry.py", story.NEW_DELAY.splitlines())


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
    files = shop.fix_parts(PARTS)
    configure(config)
    pull = hosted.open_pull(shop.propose(files=files))

    assert worker.handle(pull).state == "done"
    assert (len(pull.review_comments), len(pull.reviews)) == (count, min(count, 1))


def test_a_pull_request_cannot_change_its_own_rules(shop, hosted, worker, configure):
    configure(LOUD)
    pull = hosted.open_pull(shop.propose(files={".github/riskline.yml": "ignore: ['*']"}))

    worker.handle(pull)

    assert commented(pull) == ["shop/retry.py"]


def test_shadow_mode_stores_and_posts_nothing(hosted, pull, worker, configure):
    configure(f"shadow: true\n{LOUD}")

    worker.handle(pull)

    worker.handle(pull)

    assert ([row.shadow for row in worker.rows(Review)], hosted.check_runs) == ([True], [])
    assert ([flag.comment_id for flag in worker.rows(Flag)], pull.reviews) == ([None], [])

    configure(LOUD)
    worker.handle(pull, "reopened")

    assert [flag.comment_id for flag in worker.rows(Flag)] == [pull.review_comments[0]["id"]]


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


def test_a_late_event_for_a_closed_pull_request_does_nothing(hosted, pull, worker, github):
    event, pull.state = github.events.of_subject(pull), "closed"

    assert worker.receive(event).outcome == "skipped: it is closed"
    assert (pull.reviews, hosted.check_runs) == ([], [])


def test_a_file_that_github_shows_no_patch_for_is_left_to_the_check(
    shop, hosted, worker, configure
):
    files = shop.fix_parts(["shop/z.py"]) | {f"notes/{n}.txt": str(n) for n in range(120)}
    configure(LOUD)
    pull = hosted.open_pull(shop.propose(files=files), without_patch={"shop/retry.py"})

    worker.handle(pull)

    assert set(commented(pull)) == {"shop/z.py"}
    assert "shop/retry.py#L" in hosted.check_runs[0]["output"]["summary"]


def test_a_draft_is_reviewed_once_it_is_ready_in_the_same_check(hosted, pull, worker):
    pull.draft = True
    worker.handle(pull)
    pull.draft = False

    worker.handle(pull, "ready_for_review")

    assert ([run["conclusion"] for run in hosted.check_runs], len(pull.reviews)) == (["success"], 1)


def test_an_edit_brings_a_review_only_where_it_lifts_a_skip(shop, hosted, worker, configure):
    configure("review: {threshold: 0, skip: {titles: wip}}")
    head, retitled = shop.propose(), {"changes": {"title": {"from": "WIP"}}}
    unseen, pull = hosted.open_pull(head), hosted.open_pull(head, "WIP")
    worker.handle(pull)
    pull.title = "Done"

    worker.handle(pull, "edited", **retitled)
    worker.handle(unseen, "edited", **retitled)

    assert (len(pull.reviews), unseen.reviews) == (1, [])


def test_a_new_base_is_reviewed_afresh_in_the_same_check(shop, hosted, pull, worker):
    worker.handle(pull)
    hosted.push(pull.head, "release")
    pull.base = "release"

    worker.handle(pull, "edited", changes={"base": {"ref": {"from": "main"}}})

    assert [run["output"]["title"] for run in hosted.check_runs] == ["No added code to score"]


def test_work_for_a_superseded_head_is_dropped(shop, hosted, pull, worker, github):
    newer = shop.commit("More", {"README": "More"})
    github.faults.append(Fault("GET .*/pulls/1/files", then=lambda: pull.push(newer)))

    assert worker.handle(pull).outcome == "stored; the pull request has moved on"
    assert (pull.reviews, hosted.check_runs) == ([], [])

    worker.handle(pull, "synchronize")
    assert (
        [r["commit_id"] for r in pull.reviews]
        == [r["head_sha"] for r in hosted.check_runs]
        == [newer]
    )


@pytest.mark.parametrize("name", ["check_run", "check_suite"])
def test_a_forks_check_can_be_run_again(hosted, pull, worker, github, name):
    pull.fork_deleted = True
    worker.handle(pull)
    [check] = hosted.check_runs
    github.requests.clear()

    worker.receive(github.events.of_head(name, hosted, "rerequested", pull.head))

    writes = [line for line in github.requests if not line.startswith("GET")]
    assert writes == [f"PATCH /repos/acme/shop/check-runs/{check['id']}"]


def test_a_merge_group_passes_at_once_whatever_the_gate(shop, hosted, worker, github, configure):
    configure("review: {fail_above: 0}")
    head = shop.propose()

    for action, name in [("checks_requested", "merge_group")] * 2 + [("rerequested", "check_run")]:
        assert worker.receive(github.events.of_head(name, hosted, action, head)).state == "done"

    assert [(run["head_sha"], run["conclusion"]) for run in hosted.check_runs] == [
        (head, "success")
    ]


def test_refused_comments_are_left_to_the_check(hosted, pull, worker, github):
    github.faults.append(Fault("POST .*/reviews", 422, message="Line could not be resolved"))

    assert worker.handle(pull).state == "done"
    assert "shop/retry.py#L" in hosted.check_runs[0]["output"]["summary"]


def test_the_review_stands_without_permission_for_checks(hosted, pull, worker, github):
    del github.installation.permissions["checks"]

    assert (worker.handle(pull).state, len(pull.reviews), hosted.check_runs) == ("done", 1, [])


def test_nothing_needless_is_asked_before_the_review(shop, hosted, pull, worker, github):
    worker.handle(pull)
    github.requests.clear()

    worker.handle(hosted.open_pull(pull.head))

    paths = [line.replace("/repos/acme/shop", "") for line in github.requests[:6]]
    assert paths == [
        *("GET ", "GET /pulls/2", "GET /pulls/2/comments", "GET /pulls/2/files", "GET /pulls/2"),
        "POST /pulls/2/reviews",
    ]
