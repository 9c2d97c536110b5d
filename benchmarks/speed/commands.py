"""The command line. Each run is a new process; "first" runs also start with no index."""

import json
import shutil
from datetime import UTC, datetime

from benchmarks.speed.inputs import REPOSITORIES, SIZES, pulls, reports
from benchmarks.speed.measuring import median_run, report, timed
from ml.git.commits import commits_up_to
from tests.demo import CONFIG


def _in(bench, name):
    """A home of the repository's own, and the options that name the repository."""
    return bench.scratch / name, ("--repo", bench.repository(name).root, "--format", "json")


def start(bench):
    report("--help", median_run(9, bench.scratch, "--help"))
    (file := bench.scratch / "riskline.yml").write_text(CONFIG)
    report("config check", median_run(5, bench.scratch, "config", "check", file))


def review(bench):
    for name in (*SIZES, "yt-dlp"):
        repository, (home, where) = bench.repository(name), _in(bench, name)
        shutil.rmtree(home, ignore_errors=True)
        for about, runs in ((5, 3), (300, 5), (10_000, 1)) if name in SIZES else [(5, 0)]:
            [pull] = pulls(repository, about, 1)
            between = ("--base", pull.parent, "--head", pull.sha, "--all-lines")
            if about == 5:
                first = timed(home, "review", *where, *between)
                count = len(list(repository.ancestry(pull.parent)))
                rate = f"{count / first.seconds:,.0f} commits/s"
                report(f"{name}: first, reading {count:,} commits", f"{first}, {rate}")
            if runs:
                run = median_run(runs, home, "review", *where, *between)
                scored = json.loads(run.output)["lines"]
                size = f"{len(scored):,} of them code, in {pull.files:,} files"
                report(f"{name}: {pull.added:,} added lines, {size}", run)


def scan(bench):
    from benchmarks.speed import networks  # torch

    paper = [networks.paper_lines_a_second()]
    for name in SIZES:
        repository, (home, where) = bench.repository(name), _in(bench, name)
        files = repository.tree("HEAD")
        timed(home, "scan", *where, next(path for path in files if path.endswith((".py", ".java"))))
        run = median_run(3 if len(files) < 1000 else 1, home, "scan", *where, "--all-lines")
        paper.append(networks.paper_lines_a_second())  # the machine's speed may drift
        count, usual = len(json.loads(run.output)["lines"]), sum(paper[-2:]) / 2
        rate = count / run.seconds
        speed = f"{rate:,.0f} lines/s, {rate / usual:.0f} times the paper preset's {usual:.0f}"
        report(
            f"{name}: {count:,} code lines, in a tree of {len(files):,} files", f"{run}, {speed}"
        )
    device = networks.device()
    for preset in ("paper", "compact"):
        windows = 1 if (preset, device.type) == ("paper", "cpu") else 64
        seconds = networks.seconds_a_window(preset, device, windows)
        report(f"{preset} preset on {device}, 512 lines of 16 tokens", f"{1000 * seconds:,.1f} ms")


def locate(bench):
    for name in SIZES:
        (_, where), home = _in(bench, name), bench.scratch / f"locate-{name}"
        first, *others = reports(bench.repository(name), 24)
        runs = [timed(home, "locate", *where, "--title", t) for t, _ in [first, *others[:3]]]
        report(f"{name}: first, indexing the tree", runs[0])
        report(f"{name}: a new report", sorted(runs[1:])[1])
        if name == "Django":
            rows = (json.dumps({"id": 0, "title": t, "body": body}) for t, body in others[3:])
            (file := home / "batch.jsonl").write_text("\n".join(rows))
            report(f"{name}: a batch of 20", timed(home, "locate", *where, "--batch", file))


def backtest(bench):
    for name, last in (("Starlette", 10**6), ("Django", 300)):
        home, where = _in(bench, name)
        commits = commits_up_to(bench.repository(name), "HEAD")
        since = commits[-last:][0].time
        count = sum(commit.time >= since for commit in commits)
        date = datetime.fromtimestamp(since, UTC).isoformat()
        report(f"{name}: {count:,} commits", timed(home, "backtest", *where, "--since", date))


def train(bench):
    """On a corpus that is far too small to learn from, but takes every step."""
    small, corpus = REPOSITORIES["Starlette"], bench.scratch / "corpus"
    clones = bench.scratch / "clones/copy"
    clones.mkdir(parents=True)
    for copy in ("one", "two"):
        (clones / copy).symlink_to(bench.clones / small)
    corpus.write_text("copy/one\ncopy/two validation\n")
    options = ("--clones", clones.parent, "--corpus", corpus, "--output", bench.scratch / "weights")
    run = timed(bench.scratch / "train", "train", "lines", *options, "--epochs", 1)
    report("lines: mining Starlette twice, one epoch, and calibration", run)
