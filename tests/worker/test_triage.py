import pytest

from bot.github.objects import Issue
from bot.store.tables import Triage
from tests.fake_github import Fault
from tests.support.shop import BODY, TITLE
from worker.sensitive import reads_as_sensitive


def test_one_comment_links_the_file_and_function(shop, hosted, worker, github):
    issue = hosted.open_issue(TITLE, BODY)

    delivery = worker.handle(issue)
    worker.handle(issue)

    [comment], [row] = issue.comments, worker.rows(Triage)
    link = f"{github.url}/acme/shop/blob/{shop.fix}/shop/invoice.py"
    assert delivery.state == "done"
    assert f"1. [`shop/invoice.py`]({link})" in comment["body"]
    assert f"[`Invoice.total_with_discount`]({link}#L5)" in comment["body"]
    assert (row.head, row.confident, row.suggestions[0].path) == (shop.fix, True, "shop/invoice.py")


def test_it_is_silent_when_unsure(hosted, worker):
    issue = hosted.open_issue("Is there a chat room for this project?")

    worker.handle(issue)

    assert (issue.comments, [row.confident for row in worker.rows(Triage)]) == ([], [False])


@pytest.mark.parametrize(
    ("config", "details"),
    [
        ("", {"labels": ["Security"]}),
        ("", {"labels": ["type: security"]}),
        ("", {"created_at": 0}),
        ("", {"author": "updater[bot]"}),
        ("", {"locked": True}),
        ("", {"state": "closed"}),
        ("shadow: true", {}),
        ("triage: {enabled: false}", {}),
        ("triage: {threshold: 1}", {}),
        ("triage: {only_labels: bug}", {}),
        ("triage: {treshold: 0}", {}),
        ("ignore: [shop/, src/]", {}),
    ],
)
def test_issues_that_are_left_alone(hosted, worker, configure, config, details):
    configure(config)
    issue = hosted.open_issue(TITLE, BODY, **details)

    assert (worker.handle(issue).state, issue.comments) == ("done", [])


def test_labels_follow_the_first_file(hosted, worker, configure):
    configure("triage: {only_labels: bug, labels: {invoice.py: billing, retry.py: network}}")
    issue = hosted.open_issue(TITLE, BODY, labels=["bug"])

    worker.handle(issue)

    assert issue.labels == ["bug", "billing"]

    issue.labels, issue.body = ["bug"], f"{BODY}\nAlso with two coupons."
    worker.handle(issue, "edited")
    assert issue.labels == ["bug"]


def test_a_forged_marker_does_not_silence_it_and_a_502_does_not_repeat_it(hosted, worker, github):
    issue = hosted.open_issue(TITLE, BODY)
    issue.comment("<!-- riskline:triage -->", "stranger")
    github.faults.append(Fault("POST .*/comments", 502, after_storing=True))

    assert worker.retry(worker.handle(issue)).state == "done"
    assert len(issue.comments) == 2


def test_a_transferred_issue_is_not_followed(shop, hosted, worker, github):
    issue = hosted.open_issue(TITLE, BODY)
    issue.moved_to = github.host(shop.path, "acme/other").open_issue(TITLE, BODY)

    assert (worker.handle(issue).state, issue.moved_to.comments) == ("done", [])


def test_an_edit_updates_the_one_comment_in_place(hosted, worker, configure):
    configure("triage: {threshold: 0, max_files: 1}")
    issue = hosted.open_issue(TITLE, BODY)
    worker.handle(issue)
    [comment] = issue.comments

    issue.title = "retry_delay overflows after many attempts"
    issue.body = 'File "shop/retry.py", line 9, in retry_delay\nOverflowError'
    worker.handle(issue, "edited")
    assert (issue.comments, "1. [`shop/retry.py`]" in comment["body"]) == ([comment], True)
    assert worker.handle(issue, "labeled").outcome == "skipped: its words are the same"

    issue.title, issue.body = "Never mind", None
    worker.handle(issue, "edited")
    assert (issue.comments, "no longer sure" in comment["body"]) == ([comment], True)


def test_a_required_label_may_come_later(hosted, worker, configure):
    configure("triage: {only_labels: bug}")
    issue = hosted.open_issue(TITLE, BODY)
    worker.handle(issue)
    issue.labels.append("bug")

    worker.handle(issue, "labeled")

    assert len(issue.comments) == 1


def test_a_deleted_comment_stays_deleted(hosted, worker):
    issue = hosted.open_issue(TITLE, BODY)
    worker.handle(issue)
    issue.comments.pop()
    issue.title += " again"

    worker.handle(issue, "edited")

    assert issue.comments == []


def test_the_comment_is_deleted_once_the_issue_is_labelled_security(hosted, worker):
    issue = hosted.open_issue(TITLE, BODY)
    worker.handle(issue)
    assert issue.comments
    issue.labels.append("security")

    worker.handle(issue, "labeled")

    assert issue.comments == []


@pytest.mark.parametrize(
    "change", [{"state": "closed"}, {"labels": ["security"]}, {"locked": True}]
)
def test_the_issue_is_read_again_before_posting(hosted, worker, github, change):
    issue = hosted.open_issue(TITLE, BODY)
    github.faults.append(Fault("GET .*/1/comments", then=lambda: vars(issue).update(change)))

    assert (worker.handle(issue).outcome[:7], issue.comments) == ("stored;", [])


def test_installing_and_later_edits_leave_old_issues_alone(hosted, worker, github):
    issue = hosted.open_issue(TITLE, BODY)

    worker.receive(github.events.of_installation("installation", github.installation, "created"))
    worker.learn(hosted)
    outcomes = {worker.handle(issue, action).outcome for action in ("edited", "labeled")}

    assert (outcomes, issue.comments) == ({"skipped: it is old"}, [])


def test_a_pull_request_is_not_an_issue(shop, hosted, worker, github):
    pull = hosted.open_pull(shop.propose(), TITLE, BODY)
    event = github.events.of_repository("issues", hosted, "opened", issue=github.show.issue(pull))

    assert (worker.receive(event).outcome, pull.comments) == ("skipped: it is a pull request", [])


def test_an_unlabelled_security_report_is_left_alone(hosted, worker):
    issue = hosted.open_issue(TITLE, f"{BODY}\nAn attacker could get goods for nothing.")

    assert (worker.handle(issue).state, issue.comments) == ("done", [])


@pytest.mark.parametrize(
    ("title", "body", "is_sensitive"),
    [
        ("[Security] Tokens are logged", None, True),
        ("SQL injection in search", "", True),
        ("Search breaks", "Like CVE-2021-44228.", True),
        ("Search breaks", "- [x] This is a security issue", True),
        ("Search breaks", "- [x] This is not a security vulnerability\nIt crashes.", False),
        ("Search breaks", "<!-- Report a vulnerability\nby email. -->It crashes.", False),
        ("Search breaks", "at java.security.AccessController.doPrivileged(source)", False),
    ],
)
def test_security_reports_are_known_by_their_words(title, body, is_sensitive):
    issue = Issue(number=1, state="open", title=title, body=body, created_at=0, updated_at=0)

    assert reads_as_sensitive(issue) == is_sensitive
