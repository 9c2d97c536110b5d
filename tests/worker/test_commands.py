import random

import pytest

from bot.store.tables import Flag
from tests.fake_github import Fault
from tests.fake_github.state import BOT
from tests.support.shop import BODY, TITLE
from worker.command_syntax import commands_in, place_in


def replies(issue):
    return [comment["body"] for comment in issue.comments if comment["author"] == BOT]


@pytest.mark.parametrize(
    ("body", "commands"),
    [
        ("/riskline review", [("review", "")]),
        ("Thanks!\r\n /Riskline Pause.\r\n/riskline config\r\n", [("pause", ""), ("config", "")]),
        ("/riskline explain a/__init__.py:3", [("explain", "a/__init__.py:3")]),
        ("/riskline explain `a b.py:3`", [("explain", "`a b.py:3`")]),
        ("> /riskline pause\n\n/riskline", [("help", "")]),
        ("> They said\n/riskline pause", []),
        ("```\n/riskline pause\n```", []),
        ("~~~~\n~~~\n/riskline pause", []),
        ("    /riskline pause", []),
        ("`see\n/riskline pause\n`", []),
        ("<!--\n/riskline pause\n-->", []),
        ("a <!--\n/riskline pause\n-->", []),
        ("Try /riskline pause\n/risklines", []),
    ],
)
def test_a_command_is_a_line_of_the_commenters_own_prose(body, commands):
    assert commands_in(body) == commands


def test_no_text_turns_a_quoted_or_fenced_command_into_one():
    rng = random.Random(0)
    pieces = [*"`~>#-*<[\\ \t\n\r\0\u2028é:1", "```", "<!--", "-->", "\n\n", "\n/riskline pause\n"]
    obeyed = 0
    for _ in range(1000):
        text = "".join(rng.choices(pieces, k=rng.randrange(25)))
        lines = text.replace("\r", "\n").split("\n")

        assert commands_in("\n".join(f"> {line}" for line in lines)) == []
        assert commands_in(f"{'`' * 99}\n{text}") == []
        assert commands_in(f"/riskline help\n\n{text}")[0] == ("help", "")
        assert (place := place_in(text)) is None or place[1] > 0
        obeyed += bool(commands_in(text))
    assert obeyed > 100


@pytest.mark.parametrize("text", ["a b.py:12", "`./a b.py#L12`", "a b.py:12-15"])
def test_a_place_is_read_as_people_write_it(text):
    assert place_in(text) == ("a b.py", 12)


@pytest.mark.parametrize(
    ("author", "text"),
    [
        ("reporter", "/riskline help"),
        ("helper[bot]", "/riskline help"),
        ("maintainer", "```\n/riskline help\n```"),
    ],
)
def test_strangers_bots_and_quotations_get_no_answer(hosted, worker, author, text):
    hosted.permissions["helper[bot]"] = "write"
    issue = hosted.open_issue("A title")

    comment = worker.say(issue, text, author)

    assert (replies(issue), comment["reactions"]) == ([], [])


def test_shadow_mode_answers_no_command(hosted, worker, configure):
    configure("shadow: true")
    issue = hosted.open_issue("A title")

    assert (worker.say(issue, "/riskline help")["reactions"], replies(issue)) == ([], [])


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("help", "| `/riskline explain path:line` |"),
        ("reveiw", "There is no command `reveiw`. Did you mean `review`?"),
        ("config", "review.threshold: 0.0\n"),
        ("locate", "That command works on issues."),
        ("dismiss", "say so in a reply"),
        ("explain", "Name a line"),
        ("explain shop/retry.py:11", "lines like this needed a fix within a year.\n\n- "),
        ("explain shop/retry.py:1", "is not a line of code that this pull request adds"),
    ],
)
def test_a_command_is_acknowledged_and_answered(pull, worker, text, reply):
    comment = worker.say(pull, f"/riskline {text}")

    [answer] = replies(pull)
    assert (reply in answer, comment["reactions"]) == (True, [(BOT, "eyes")]), answer


def test_a_reply_that_was_stored_before_a_502_is_not_repeated(hosted, worker, github):
    issue = hosted.open_issue("A title")
    event = github.events.of_comment(issue, issue.comment("/riskline help", "maintainer"))
    github.faults.append(Fault("POST .*/1/comments", 502, after_storing=True))

    assert worker.retry(worker.receive(event)).outcome == "obeyed help"
    assert len(replies(issue)) == 1


def test_review_overrides_a_skip_and_a_late_event_does_not_undo_it(hosted, pull, worker):
    pull.draft = True

    worker.say(pull, "/riskline review")
    worker.handle(pull)

    assert (len(pull.reviews), [run["conclusion"] for run in hosted.check_runs]) == (1, ["success"])


def test_pause_holds_reviews_and_resume_catches_up(hosted, pull, worker, github):
    pause = worker.say(pull, "/riskline pause")
    pause["at"] -= 60
    worker.handle(pull)
    assert (pull.reviews, "paused" in hosted.check_runs[0]["output"]["title"]) == ([], True)

    worker.say(pull, "/riskline resume")
    assert len(pull.reviews) == 1

    worker.receive(github.events.of_comment(pull, pause))
    assert worker.handle(pull).outcome == "stored; nothing new to say"


def test_a_dismissed_finding_leaves_the_check_and_never_returns(shop, hosted, worker, configure):
    rewrite = shop.fix_parts(["shop/part.py"])
    configure("review: {threshold: 0, fail_above: 0}")
    pull = hosted.open_pull(shop.commit("Add a fee", rewrite))
    worker.handle(pull)
    [comment], [check] = pull.review_comments, hosted.check_runs
    assert check["conclusion"] == "failure"

    worker.say(pull, "/riskline dismiss", under=comment)
    assert ("<summary>Dismissed" in comment["body"], check["conclusion"]) == (True, "success")

    pull.push(shop.edit("Move it down", "shop/part.py", "def ", "# More.\n" * 20 + "def "))
    worker.handle(pull, "synchronize")
    assert (len(pull.reviews), [flag.standing for flag in worker.rows(Flag)]) == (1, ["dismissed"])


def test_a_command_in_a_thread_is_answered_there(pull, worker):
    worker.handle(pull)
    [comment] = pull.review_comments

    worker.say(pull, "/riskline help", under=comment)

    assert [c.get("in_reply_to_id") for c in pull.review_comments[1:]] == [comment["id"]] * 2


def test_locate_answers_an_old_issue_even_when_unsure(hosted, worker, configure):
    configure("triage: {threshold: 1}")
    issue = hosted.open_issue(TITLE, BODY, created_at=0)

    worker.say(issue, "/riskline locate")
    worker.say(issue, "/riskline locate")

    [answer] = replies(issue)
    assert "only guesses\n\n1. [`shop/invoice.py`]" in answer


def test_locate_points_at_no_file_for_a_security_label(hosted, worker):
    issue = hosted.open_issue(TITLE, BODY, labels=["security"])

    worker.say(issue, "/riskline locate")

    assert ["rule out suggestions" in answer for answer in replies(issue)] == [True]
