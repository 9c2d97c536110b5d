"""The App, on Postgres and Redis, beside the fake GitHub. So no network's time is included."""

import os
import shutil
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import func, select

from benchmarks.speed.inputs import APP_SIZES, pulls, reports
from benchmarks.speed.measuring import peaks, report, spread, watching
from bot.settings import Settings
from bot.store.database import connect
from bot.store.rows import values
from bot.store.tables import Job, Repository, State
from tests.demo import CONFIG, open_pull
from tests.fake_github import FakeGitHub
from tests.support.processes import family, free_port, running, serving, unfinished_jobs, wait_for
from tests.support.repos import Repo
from tests.support.servers import Postgres, Redis

RUNS = 20


class App:
    """A receiver, and one repository, whose owner has every job end in a comment if `loud`."""

    def __init__(self, stack, bench, name, *, loud):
        self.repository, self._folder = bench.repository(name), bench.scratch / uuid.uuid4().hex
        self._folder.mkdir()
        stack.callback(shutil.rmtree, self._folder)
        self.github = stack.enter_context(FakeGitHub(self._folder / "github"))
        self.hosted = self.github.host(self.repository.root)
        if loud:
            owners = Repo(self._folder / "owners")
            commit = owners.commit("Speak", {".github/riskline.yml": CONFIG})
            self.github.host(owners.path, "acme/.github").push(commit)
        self.home = self._folder / "home"
        self._settings = self.github.settings | {
            "home": self.home,
            "database_url": stack.enter_context(Postgres()).url,
            "broker_url": stack.enter_context(Redis()).url,
        }
        self.receiver = stack.enter_context(serving(self._settings, self._folder / "log"))
        self.database = connect(Settings(**self._settings))
        stack.callback(self.database.dispose)

    @contextmanager
    def worker(self, *options):
        port = free_port()
        self._monitor, log = f"http://127.0.0.1:{port}", self._folder / "log"
        arguments = ("worker", "--port", str(port), *options)
        with running(*arguments, settings=self._settings, log=log) as process:
            wait_for(self._is_ready, "the models")
            yield process

    def _is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self._monitor}/readyz").is_success

    def stage_seconds(self, stage):
        families = text_string_to_metric_families(httpx.get(f"{self._monitor}/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        wanted = ("riskline_stage_seconds_sum", {"stage": stage})
        return sum(sample.value for sample in samples if (sample.name, sample.labels) == wanted)

    def settle(self):
        while unfinished_jobs(self.database):
            time.sleep(0.1)
        failures = values(self.database, select(Job.outcome).filter_by(state=State.FAILED))
        assert not failures, failures

    def push(self, commit):
        """Seconds from the webhook until the commit was indexed."""
        self.hosted.push(commit)
        started = time.time()
        self.github.send(self.receiver.url, *self.github.events.of_push(self.hosted))
        self.settle()
        indexed = select(Repository.indexed_at).filter_by(id=self.hosted.id, indexed_commit=commit)
        return values(self.database, indexed)[0].timestamp() - started

    def answer(self, subject, posts):
        """Seconds from the webhook until GitHub had the post. With nothing to say, the check."""
        event, checks = self.github.events.of_subject(subject), len(self.hosted.check_runs)
        started = time.time()
        self.github.send(self.receiver.url, *event)
        self.settle()
        return (posts or self.hosted.check_runs[checks:])[0]["at"] - started

    def review(self, change):
        pull = open_pull(self.hosted, change)
        return self.answer(pull, pull.reviews)

    def triage(self, title, body):
        issue = self.hosted.open_issue(title, body)
        try:
            return self.answer(issue, issue.comments)
        except IndexError:  # it does not read like a bug report
            return None


def latency(bench):
    for name in APP_SIZES:
        with ExitStack() as stack:
            app = App(stack, bench, name, loud=True)
            worker = stack.enter_context(app.worker())
            _reviews(app, name)
            asked = reports(app.repository, RUNS + 1)
            app.triage(*asked.pop())
            for state in ("not yet cached", "cached"):
                seconds = list(filter(None, (app.triage(*texts) for texts in asked)))
                report(f"{name}: webhook to issue comment, vectors {state}", spread(seconds))
            report(f"{name}: memory of the receiver", f"{sum(peaks(app.receiver.pid))} MB")
            report(f"{name}: of the scoring process", f"{max(peaks(worker.pid))} MB")
            with watching(worker.pid) as samples:
                time.sleep(1)
            report(f"{name}: of the whole worker, between jobs", f"{samples[0]:,} MB")
            size = sum(file.stat().st_size for file in app.home.rglob("*") if file.is_file())
            report(f"{name}: disk, for the mirror and the indexes", f"{size / 1e6:,.0f} MB")
            peak = _peak_when_installed(app, worker)
            report(f"{name}: the whole worker's peak, as it is installed again", f"{peak:,} MB")


def _peak_when_installed(app, worker):
    """The worst case: a clone, an index and a calibration, beside a warm scoring process."""
    app.hosted = app.github.host(app.repository.root, "acme/again")
    with watching(worker.pid) as samples:
        app.push(app.repository.resolve("HEAD"))
    return max(samples)


def _reviews(app, name):
    """The default branch moves on as it did, and each pull request branches from its tip."""
    changes, started = pulls(app.repository, 300, RUNS), time.monotonic()
    report(f"{name}: first clone and index", f"{app.push(changes[0].parent):.1f} s")
    report(f"{name}: and until calibrated", f"{time.monotonic() - started:.1f} s")
    seconds = []
    for change in changes:
        app.push(change.parent)
        seconds.append(app.review(change))
    added, files = (sum(column) // len(changes) for column in list(zip(*changes, strict=True))[3:])
    report(f"{name}: webhook to review, {added} lines in {files} files on average", spread(seconds))

    earlier, *latest = list(app.repository.ancestry("HEAD"))[RUNS::-1]
    app.push(earlier)
    whole, indexing = [], [app.stage_seconds("index")]
    for commit in latest:
        whole.append(app.push(commit))
        indexing.append(app.stage_seconds("index"))
    steps = np.diff(indexing)
    report(f"{name}: index update after one commit", spread(steps))
    report(f"{name}: the same from the webhook, with the fetch", spread(whole))

    small = pulls(app.repository, 5, RUNS // 2)
    report(
        f"{name}: webhook to review, 5 lines, on older commits", spread([*map(app.review, small)])
    )
    [large] = pulls(app.repository, 10_000, 1)
    what = f"{large.added:,} lines in {large.files} files"
    report(f"{name}: webhook to review, {what}", f"{app.review(large):.1f} s")


def throughput(bench):
    """A backlog of 300-line pull requests to Django, at the default settings."""
    with ExitStack() as stack:
        app = App(stack, bench, "Django", loud=False)
        changes = pulls(app.repository, 300, 8)
        with app.worker():
            app.push(app.repository.resolve("HEAD"))
        for count in (1, 2):
            with app.worker("--queue", "fast", "--concurrency", str(count)) as worker:
                _backlog(app, changes)  # the models load, and the commits are fetched
                calls, used, idle = len(app.github.requests), _cpu(worker.pid), _idle()
                reviews, seconds = _backlog(app, changes * 5)
                used, idle = _cpu(worker.pid) - used, _idle() - idle
                calls = len(app.github.requests) - calls
            report(f"{count} at once", f"{60 * reviews / seconds:.0f} reviews a minute")
            report("  the worker's processor time, with git's", f"{used / reviews:.2f} s a review")
            report("  calls to GitHub's API", f"{calls / reviews:.1f} a review")
            loud = [bool(pull.reviews) for pull in app.hosted.issues.values()][-reviews:]
            report("  that post comments, and so wait 1 s before the check", f"{np.mean(loud):.0%}")
            report("  cores that stood idle", f"{idle / seconds:.2f}")


def _backlog(app, changes):
    opened = []
    for number, change in enumerate(changes):
        app.hosted.push(change.parent, f"base-{number}")
        opened.append(app.hosted.open_pull(change.sha, change.title, base=f"base-{number}"))
    done = select(func.count()).select_from(Job).filter_by(kind="review", state=State.DONE)
    [before], started = values(app.database, done), time.monotonic()
    for pull in opened:
        app.github.deliver(app.receiver.url, pull)
    app.settle()
    return values(app.database, done)[0] - before, time.monotonic() - started


def _cpu(pid):
    """Seconds, of a process and its descendants, living or ended."""
    stats = (Path(f"/proc/{member}/stat").read_text().rpartition(")")[2] for member in family(pid))
    return sum(sum(map(int, stat.split()[11:15])) for stat in stats) / os.sysconf("SC_CLK_TCK")


def _idle():
    return sum(map(int, Path("/proc/stat").read_text().split()[4:6])) / os.sysconf("SC_CLK_TCK")
