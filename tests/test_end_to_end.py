"""Signed webhooks in, posts and rows out, with Riskline in processes of its own."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.settings import Settings
from bot.store.database import connect
from bot.store.tables import Job, Review, Triage
from tests.fake_github import Fault
from tests.support import shop as story
from tests.support.processes import RISKLINE, environment, free_port, outcome_of, running, serving


@pytest.fixture
def settings(github, tmp_path):
    return {**github.settings, "home": tmp_path / "home"}


@pytest.mark.parametrize("deployment", ["embedded", "postgres and redis", "redis is down"])
def test_both_flows(request, deployment, settings, github, shop, hosted, tmp_path):
    if deployment == "redis is down":
        settings["broker_url"] = f"redis://127.0.0.1:{free_port()}"
    if deployment == "postgres and redis":
        settings["database_url"] = request.getfixturevalue("postgres_url")
        settings["broker_url"] = request.getfixturevalue("redis_url")
    hosted.push(shop.commit("Configure", {".github/riskline.yml": "review: {threshold: 0}"}))
    pull, issue = hosted.open_pull(shop.propose()), hosted.open_issue(story.TITLE, story.BODY)
    log, database = tmp_path / "log", connect(Settings(**settings))
    request.addfinalizer(database.dispose)
    request.addfinalizer(lambda: print(log.read_text()))

    with ExitStack() as stack:
        processes = [stack.enter_context(serving(settings, log))]
        if deployment == "postgres and redis":
            watch = ["redis-cli", "-u", settings["broker_url"], "monitor"]
            monitor = subprocess.Popen(watch, stdout=stack.enter_context(log.open("a")))
            stack.callback(monitor.wait)
            stack.callback(monitor.terminate)
        if deployment != "embedded":
            processes.append(stack.enter_context(running("worker", settings=settings, log=log)))
        for guid, subject in (("a", pull), ("a", pull), ("b", issue), ("c", pull)):
            assert github.deliver(processes[0].url, subject, guid=guid).status_code == 202
        for guid in "abc":
            outcome_of(database, guid)
        # SIGTERM in the middle of a job lets it finish.
        github.faults.append(Fault("GET .*/files", then=processes[-1].terminate))
        github.deliver(processes[0].url, last := hosted.open_pull(pull.head), guid="d")
        processes[-1].wait(120)

    assert (outcome_of(database, "d", 0), len(last.reviews)) == ("posted 1 comment", 1)
    assert {process.returncode for process in processes} == {0}
    [_], [inline], [comment] = pull.reviews, pull.review_comments, issue.comments
    assert inline["path"] == "shop/retry.py"
    assert {inline["line"], inline.get("start_line", inline["line"])} <= set(story.NEW_DELAY_LINES)
    assert "1. [`shop/invoice.py`]" in comment["body"]
    with Session(database) as session:
        assert (
            session.scalars(select(Job.state).where(Job.delivery.in_(list("abc")))).all()
            == ["done"] * 3
        )
        [review, _], [triage] = (
            session.scalars(select(Review).order_by(Review.id)),
            session.scalars(select(Triage)),
        )
        assert (review.head, review.findings[0].path) == (pull.head, "shop/retry.py")
        assert (triage.number, triage.suggestions[0].path) == (issue.number, "shop/invoice.py")
    assert deployment != "postgres and redis" or '"LPUSH" "riskline-fast"' in log.read_text()
    assert not any(token in log.read_text() for token in github.tokens)


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_it_will_not_start_without_its_models(settings, tmp_path, command):
    env = environment({**settings, "models": tmp_path / "absent"})

    done = subprocess.run(
        [*RISKLINE, command], env=env, capture_output=True, text=True, timeout=120
    )

    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("riskline: cannot load Bugsplorer from")


def test_the_demo_prints_what_was_posted(shop):
    shop.propose()

    done = subprocess.run(
        [sys.executable, "-m", "tests.demo", shop.path],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert "Inline comment on shop/retry.py" in done.stdout
    assert "Comment on the issue: Fix overflow after 32 attempts" in done.stdout
