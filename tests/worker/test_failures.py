import base64
import json
import shutil
import subprocess
import time
from functools import partial
from types import SimpleNamespace

import pytest
from sqlalchemy import update
from typer.testing import CliRunner

from bot.hints import Hint, Kind, Lane
from bot.store.jobs import WORKER_DIED
from bot.store.rows import execute
from bot.store.tables import Job, now
from cli.main import app
from tests.fake_github import Fault
from tests.fake_github.state import Attempt
from tests.support.processes import free_port, wait_for
from tests.support.repos import DAY
from worker.jobs import DISK_FULL, MAX_ATTEMPTS


def exhaust(worker, job):
    states = [job.state, *(worker.retry(job).state for _ in range(MAX_ATTEMPTS - 1))]
    assert states == ["pending"] * (MAX_ATTEMPTS - 1) + ["failed"]


def neutral_summary(hosted):
    [check] = hosted.check_runs
    assert (check["status"], check["conclusion"]) == ("completed", "neutral")
    return check["output"]["summary"]


def lapse(worker):
    execute(worker.database, update(Job).values(not_before=now()))
    worker.services.jobs.release_lapsed()


@pytest.mark.parametrize("write", ["POST .*/reviews", "POST .*/check-runs"])
def test_a_write_that_was_stored_before_a_502_is_not_made_again(
    hosted, pull, worker, github, write
):
    github.faults.append(Fault(write, 502, after_storing=True))

    job = worker.handle(pull)

    assert (job.state, worker.retry(job).state) == ("pending", "done")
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

    job = worker.handle(pull)

    assert (job.state, job.attempts) == ("pending", 0)
    assert (job.not_before - now()).total_seconds() == pytest.approx(seconds, abs=20)


def test_a_revoked_token_is_replaced(pull, worker, github):
    worker.handle(pull)
    github.tokens.clear()

    assert worker.retry(worker.handle(pull)).state == "done"


def test_a_job_that_keeps_failing_says_why_and_can_be_listed_and_retried(
    hosted, pull, worker, github
):
    github.faults += [Fault("GET .*/files", 500) for _ in range(MAX_ATTEMPTS)]
    job = worker.handle(pull)
    exhaust(worker, job)
    assert "GitHub answered 500" in neutral_summary(hosted)

    def jobs(*arguments):
        return CliRunner().invoke(
            app, ["jobs", *arguments], env={"RISKLINE_HOME": str(worker.settings.home)}
        )

    identity, _, kind, subject, cause = jobs("list").stdout.split("\t")
    assert (identity, kind, subject, "500" in cause) == (str(job.id), "review", "acme/shop#1", True)
    assert "no failed job has the id 999" in str(jobs("retry", "999").exception)
    assert jobs("retry", identity).stdout == "1 job will run again.\n"
    worker.run()
    assert ([run["conclusion"] for run in hosted.check_runs], jobs("list").stdout) == (
        ["success"],
        "",
    )


def test_a_job_that_keeps_killing_its_process_is_given_up(hosted, pull, worker, github):
    worker.store(github.events.of_subject(pull))
    for _ in range(MAX_ATTEMPTS):
        assert worker.services.jobs.claim(Lane.FAST)
        lapse(worker)

    worker.run()

    assert (WORKER_DIED in neutral_summary(hosted), pull.reviews) == (True, [])


def test_a_bug_is_named_in_the_check_without_its_details(hosted, pull, worker):
    worker.services.scorer = "/srv/private"

    exhaust(worker, worker.handle(pull))

    assert "The cause: `AttributeError`\n" in neutral_summary(hosted)


def test_a_failure_in_shadow_mode_posts_nothing(hosted, pull, worker, github, configure):
    configure("shadow: true")
    github.faults.append(Fault("GET .*/pulls/1$", 400))

    assert (worker.handle(pull).state, hosted.check_runs) == ("failed", [])


def test_a_worker_that_has_lost_its_lease_writes_nothing(pull, worker, github):
    def pass_the_job_on():
        lapse(worker)
        worker.services.jobs.claim(Lane.FAST)

    github.faults.append(Fault("GET .*/files", then=pass_the_job_on))

    job = worker.handle(pull)

    assert (job.state, job.attempts, pull.reviews) == ("running", 2, [])


def test_a_full_disk_is_named_as_the_cause(hosted, pull, worker, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("tempfile.TemporaryFile", partial(open, "/dev/full", "w+b"))
        patched.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        job = worker.handle(pull)

    assert (job.state, job.outcome) == ("pending", DISK_FULL)


def test_a_redirect_to_another_host_is_not_followed(pull, worker, github):
    elsewhere = {"Location": f"http://127.0.0.1:{free_port()}/"}
    github.faults.append(Fault("GET .*/pulls/1$", 302, elsewhere))

    assert "leads away from RISKLINE_GITHUB_API_URL" in worker.handle(pull).outcome


def test_addresses_in_a_payload_are_not_used(pull, worker, github):
    name, payload = github.events.of_subject(pull)
    moved = json.loads(json.dumps(payload).replace(github.url, f"http://127.0.0.1:{free_port()}"))

    assert worker.receive((name, moved)).outcome == "posted 1 comment"


def test_a_token_is_for_one_repository_and_reaches_no_disk_command_line_or_message(
    shop, hosted, pull, worker, github, monkeypatch, capsys
):
    github.host(shop.path, "acme/other")
    commands, start = [], subprocess.Popen.__init__
    monkeypatch.setattr(
        subprocess.Popen, "__init__", lambda s, a, **k: (commands.append(a), start(s, a, **k))[1]
    )
    worker.handle(hosted.open_pull(pull.head))
    [(text, token)] = github.tokens.items()
    for_git = base64.b64encode(f"x-access-token:{text}".encode()).decode()
    github.faults.append(Fault("GET .*/pulls/1$", 400, message=f"Bad {text} or {for_git}"))

    assert "Bad [redacted] or [redacted]" in worker.handle(pull).outcome

    home = worker.settings.home
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    seen = repr([stored, commands, capsys.readouterr(), hosted.check_runs])
    assert ("'fetch'" in seen, text[:60] in seen, for_git[:60] in seen) == (True, False, False)
    assert (token.repository_ids, home.stat().st_mode & 0o077) == ({hosted.id}, 0)


def test_only_deliveries_that_never_arrived_are_asked_for_again(worker, github):
    nowhere = f"http://127.0.0.1:{free_port()}"
    stored = worker.store(("ping", {}))
    history = [("too old", 0, 4), ("down", 0, 2), ("refused", 503, 1), ("refused", 503, 1)]
    history += [(stored, 0, 1), ("mended", 502, 1), ("mended", 202, 1), ("malformed", 400, 1)]
    history += [(f"fine {n}", 202, 0) for n in range(120)]
    for guid, status, days in history:
        github.attempts.append(Attempt(nowhere, "ping", {}, guid, status, time.time() - days * DAY))

    def look():
        worker.services.jobs.add(Hint(Kind.REDELIVER))
        worker.run(Lane.SLOW)
        return worker.rows(Job)[-1].outcome

    assert look() == "asked for 2 deliveries again"
    wait_for(lambda: len(github.attempts) == len(history) + 2, "GitHub to try again")
    assert {attempt.guid for attempt in github.attempts[-2:]} == {"down", "refused"}

    github.attempts[-1].status_code = 202
    assert look() == "asked for 1 delivery again"
