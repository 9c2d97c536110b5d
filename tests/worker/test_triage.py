import pytest

from bot.store.tables import Triage
from tests.fake_github import Fault
from tests.support.shop import BODY, TITLE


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


def test_a_forged_marker_does_not_silence_it_and_a_502_does_not_repeat_it(hosted, worker, github):
    issue = hosted.open_issue(TITLE, BODY)
    issue.comment("<!-- riskline:triage -->", "stranger")
    github.faults.append(Fault("POST .*/comments", 502, after_storing=True))

    assert worker.run(worker.handle(issue).delivery).state == "done"
    assert len(issue.comments) == 2


def test_a_transferred_issue_is_not_followed(shop, hosted, worker, github):
    issue = hosted.open_issue(TITLE, BODY)
    issue.moved_to = github.host(shop.path, "acme/other").open_issue(TITLE, BODY)

    assert (worker.handle(issue).state, issue.moved_to.comments) == ("failed", [])
