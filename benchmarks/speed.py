"""Times Riskline through the interfaces that people use: `make benchmark REPO=path`.

Pull requests are the repository's own recent commits, and issues are their titles and bodies.
Set RISKLINE_DATABASE_URL and RISKLINE_BROKER_URL to time those in place of the embedded default.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from bot.settings import Settings
from bot.store.database import connect
from ml.git.commits import read_commits, with_diffs
from ml.git.repository import Repository
from ml.lines.bugsplorer import Batch, Bugsplorer
from ml.lines.config import PRESETS
from ml.lines.rows import FEATURES
from ml.neural.base import Tokens
from ml.paths import Purpose, purpose_of
from ml.syntax.languages import SOURCE_PATTERNS
from tests.demo import commit_config, open_pull
from tests.fake_github import FakeGitHub
from tests.support.processes import (
    RISKLINE,
    environment,
    outcome_if_ended,
    outcome_of,
    running,
    serving,
    unfinished_jobs,
    wait_for,
    wait_for_index,
)

RUNS = 20


def report(what, figure):
    print(f"{what:<62}{figure}", flush=True)


def spread(runs):
    """Leaves out the first, which fetches and indexes, and any that had nothing to post."""
    seconds = list(filter(None, list(runs)[1:]))
    median, p95 = np.quantile(seconds, [0.5, 0.95])
    return f"median {median:.2f} s, p95 {p95:.2f} s, of {len(seconds)}"


def changes_of(repository, least, most):
    """The latest commits whose added lines number from least to most, oldest first."""
    shas = repository.run("rev-list", "--first-parent", "-n3000", "HEAD").decode().split()
    found = []
    for commit, files in with_diffs(repository, read_commits(repository, shas), SOURCE_PATTERNS):
        has_product = any(f.added > 3 and purpose_of(f.name) is Purpose.PRODUCT for f in files)
        if commit.parent and has_product and least <= sum(f.added for f in files) <= most:
            found.append(commit)
        if len(found) > RUNS:
            break
    return found[::-1]


def time_commands(repository, home):
    def timed(*arguments):
        started = time.monotonic()
        done = subprocess.run(
            [*RISKLINE, *arguments],
            env=environment({"home": home}),
            capture_output=True,
            check=True,
        )
        return time.monotonic() - started, done.stdout

    def median_of_three(what, *arguments):
        runs = [timed(*arguments) for _ in range(3)]
        seconds = np.median([seconds for seconds, _ in runs])
        report(what, f"{seconds:.2f} s")
        return seconds, runs[0][1]

    where = ("--repo", str(repository.root), "--format", "json")
    median_of_three("--help", "--help")
    last = changes_of(repository, 200, 400)[-1]
    review = ("review", *where, "--base", last.parent, "--head", last.sha)
    commits = len(list(repository.ancestry(last.parent)))
    report(f"review, first time, reading {commits:,} commits", f"{timed(*review)[0]:.1f} s")
    median_of_three("review, 200 to 400 added lines", *review)
    old = repository.run("rev-list", "--first-parent", "-n500", "HEAD").decode().split()[-1]
    large = ("review", *where, "--base", old, "--head", "HEAD", "--all-lines")
    count = len(json.loads(timed(*large)[1])["lines"])
    median_of_three(f"review, {count:,} added code lines", *large)

    timed(*review[:-4], "--base", "HEAD~", "--head", "HEAD")
    seconds, output = timed("scan", *where, "--rev", "HEAD", "--all-lines")
    count, paper = len(json.loads(output)["lines"]), paper_lines_per_second()
    speed = f"{count / seconds:,.0f} lines/s, {count / seconds / paper:.0f} x paper {paper:.0f}"
    report(f"scan, {count:,} code lines", speed)

    files = len(repository.tree("HEAD"))
    first = timed("locate", *where, "--title", "A first report")[0]
    report(f"locate, first time, in a tree of {files:,} files", f"{first:.1f} s")
    report("locate, a new report", f"{timed('locate', *where, '--title', last.title)[0]:.2f} s")


@torch.inference_mode()
def paper_lines_per_second():
    """The paper preset as published: fp32, and every line padded to 16 tokens. Untrained."""
    config = PRESETS["paper"]
    model, rows = Bugsplorer(config, torch.randn(50_000, config.width)).eval(), config.window
    ids = np.random.default_rng(0).integers(50_000, size=rows * config.line_tokens)
    tokens, zeros = Tokens(ids, np.full(rows, config.line_tokens)), np.zeros(rows, int)
    features = np.zeros((rows, len(FEATURES)), np.float32)
    with patch("ml.neural.devices.has_bf16", return_value=False):
        started = time.monotonic()
        model(Batch(tokens, np.arange(rows), zeros, zeros, features, np.array([rows])))
    return rows / (time.monotonic() - started)


def time_service(repository, scratch):
    services = {
        n: url
        for n in ("database_url", "broker_url")
        if (url := os.getenv(f"RISKLINE_{n.upper()}"))
    }
    with ExitStack() as stack:
        github = stack.enter_context(FakeGitHub(scratch / "github"))
        hosted = github.host(repository.root)
        commit_config(hosted, repository.resolve("HEAD"))
        settings = {**github.settings, **services, "home": scratch / "service"}
        processes = [stack.enter_context(serving(settings, scratch / "log"))]
        if "broker_url" in services:
            processes.append(
                stack.enter_context(running("worker", settings=settings, log=scratch / "log"))
            )
        database, answers = connect(Settings(**settings)), []
        installed = github.events.of_installation("installation", github.installation, "created")
        github.send(processes[0].url, *installed)
        wait_for_index(database)
        wait_for(lambda: not unfinished_jobs(database), "the slow lane", 1800)

        def until_posted(subject, posts):
            guid, started = str(uuid.uuid4()), time.monotonic()
            answers.append(
                github.deliver(processes[0].url, subject, guid=guid).elapsed.total_seconds()
            )
            wait_for(lambda: posts or outcome_if_ended(database, guid), "a post", 600)
            seconds = time.monotonic() - started
            outcome_of(database, guid)
            return seconds if posts else None

        def review(commit):
            pull = open_pull(hosted, commit)
            return until_posted(pull, pull.reviews)

        def triage(commit):
            body = repository.run("log", "-1", "--format=%b", commit.sha).decode(errors="replace")
            issue = hosted.open_issue(commit.title, body)
            return until_posted(issue, issue.comments)

        for least, most in ((200, 400), (4, 10)):
            commits = changes_of(repository, least, most)
            report(
                f"webhook to review, {least} to {most} added lines", spread(map(review, commits))
            )
        for state in ("not yet cached", "cached"):
            report(f"webhook to issue comment, vectors {state}", spread(map(triage, commits)))
        report(
            "webhook answer",
            f"median {1000 * np.median(answers):.0f} ms, most {1000 * max(answers):.0f} ms",
        )
        peaks = [peak for process in processes for peak in peak_megabytes(process.pid)]
        report("peak memory, receiver and scoring process", f"{peaks[0]} MB and {max(peaks)} MB")


def peak_megabytes(pid):
    """Of a process and then its descendants. Linux only."""
    status = Path(f"/proc/{pid}/status").read_text()
    yield int(status.partition("VmHWM:")[2].split()[0]) // 1024
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from peak_megabytes(child)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    source = Repository(parser.parse_args().repository.expanduser())
    with tempfile.TemporaryDirectory() as folder:
        time_commands(source, Path(folder, "commands"))
        time_service(source, Path(folder))
