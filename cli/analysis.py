"""review, scan, locate and config check."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cli.options import (
    AllLines,
    FailAbove,
    Format,
    LinesFormat,
    LinesOutput,
    MarkedOnly,
    Output,
    Repo,
)
from ml.errors import AnalysisError

config = typer.Typer(help="Work with .github/riskline.yml.", no_args_is_help=True)


def review(
    base: Annotated[
        str | None, Option(metavar="REV", help="By default, the repository's default branch.")
    ] = None,
    head: Annotated[str | None, Option(metavar="REV", help="By default, HEAD.")] = None,
    repo: Repo = Path(),
    output: LinesOutput = LinesFormat.TEXT,
    all_lines: AllLines = False,
    marked_only: MarkedOnly = False,
    fail_above: FailAbove = None,
) -> None:
    """Rank the lines that a change adds.

    Reviews from the merge base to the head. With neither option: this branch with its
    uncommitted work, or else the last commit.
    """
    from cli.local import Local
    from cli.reporting import Reporter
    from ml.git.revisions import review_range

    reporter = Reporter(output, all_lines, marked_only, is_review=True)
    with reporter.errors():
        local = Local(repo)
        start, end = review_range(local.repository, base, head)
        configuration = local.configuration(start)
        result = local.reviewer(configuration.rules).review(start, end)
    gate = configuration.values.review.fail_above if fail_above is None else fail_above
    reporter.finish(result, gate)


def scan(
    paths: Annotated[list[Path] | None, Argument(help="Files or folders; by default all.")] = None,
    rev: Annotated[
        str | None, Option(metavar="REV", help="By default the work tree, or HEAD if it is bare.")
    ] = None,
    repo: Repo = Path(),
    output: LinesOutput = LinesFormat.TEXT,
    all_lines: AllLines = False,
    marked_only: MarkedOnly = False,
    fail_above: FailAbove = None,
    slips: Annotated[
        bool | None,
        Option(help="Look for slips too, which is slower. By default, when only files are named."),
    ] = None,
) -> None:
    """Rank every code line of files as they stand."""
    from cli.local import Local
    from cli.reporting import Reporter

    reporter = Reporter(output, all_lines, marked_only, is_review=False)
    with reporter.errors():
        local = Local(repo)
        repository = local.repository
        on_disk = rev is None and repository.work_tree is not None
        commit = repository.find("HEAD") if on_disk else repository.resolve(rev or "HEAD")
        files = local.source_files(None if on_disk else commit, paths or [])
        rules = replace(local.configuration(commit).rules, max_comments=0)
        if slips is None:
            slips = bool(paths) and set(map(local.from_root, paths or [])).issuperset(files)
        result = local.reviewer(rules, seek_slips=slips).scan(commit, files, work_tree=on_disk)
    reporter.finish(result, fail_above)


def locate(
    title: Annotated[str | None, Option(help="The report's title.")] = None,
    body_file: Annotated[
        typer.FileText | None,
        Option(encoding="utf-8-sig", errors="replace", help="Its body; - for standard input."),
    ] = None,
    rev: Annotated[str, Option(metavar="REV", help="The commit whose files to rank.")] = "HEAD",
    top: Annotated[int, Option(min=1, help="How many files to list.")] = 5,
    batch: Annotated[
        Path | None,
        Option(metavar="FILE", help="JSON Lines of id, base_commit, title and body. Prints JSON."),
    ] = None,
    repo: Repo = Path(),
    output: Output = Format.TEXT,
) -> None:
    """Rank the files that a bug report may concern."""
    if (title is None) == (batch is None) or (batch and body_file):
        raise typer.BadParameter("give --title, with or without --body-file, or else --batch")
    from cli import as_json, as_text
    from cli.local import Local
    from cli.progress import show_progress
    from ml.datasets import read_rows
    from ml.issues.index import SearchIndex
    from ml.issues.report import Report
    from ml.issues.results import suggestion
    from ml.progress import silent

    local = Local(repo)
    body = body_file.read() if body_file else ""
    if "\0" in body:
        raise AnalysisError("the body is not UTF-8 text; if it is UTF-16, save it as UTF-8")
    rows = read_rows(batch, ("id", "title")) if batch else [{"title": title, "body": body}]
    commits = [local.repository.resolve(row.get("base_commit") or rev) for row in rows]

    from ml.issues.locator import Locator

    locator = Locator(*local.settings.model_source)
    index = SearchIndex(local.repository, local.cache, show_progress)
    progress = show_progress if batch and not sys.stdout.isatty() else silent  # or answers show it
    for row, commit in progress(zip(rows, commits, strict=True), "Locating", len(rows)):
        report, settings = Report(row["title"], row.get("body")), local.configuration(commit).values
        ranked = locator.rank(index, commit, report, settings.ignores)
        sure = bool(
            suggestion(ranked, report, settings.triage.threshold, settings.triage.max_files)
        )
        if batch or output is Format.JSON:
            identity = {"id": row["id"]} if batch else {}
            print(json.dumps(identity | as_json.files(ranked[:top], sure)), flush=True)
        else:
            as_text.files(ranked[:top], sure)


@config.command()
def check(file: Path, output: Output = Format.TEXT) -> None:
    """Validate a configuration file. As JSON, print the settings that it gives."""
    from bot.config_file import parse_config

    values = parse_config(file.read_bytes(), str(file))
    print(json.dumps(values.model_dump()) if output is Format.JSON else f"{file} is valid.")
