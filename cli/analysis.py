"""review, scan, locate and config check."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from ml.cores import cores

if TYPE_CHECKING:
    from ml.lines.scorer import LineScorer

config = typer.Typer(help="Work with .github/riskline.yml.", no_args_is_help=True)


@contextmanager
def _scoring(output: LinesFormat) -> Iterator["LineScorer"]:
    """The model starts to load before all else is imported, as nothing takes longer."""
    from ml.aside import Aside

    # Reading the files is the other two thirds of the work.
    with Aside(threads=cores() // 3) as aside, ExitStack() as stack:
        from bot.settings import load_settings
        from ml.lines.scorer import LineScorer

        if output is LinesFormat.GITHUB:
            from cli.as_workflow import errors_as_commands

            stack.enter_context(errors_as_commands())
        yield LineScorer(*load_settings().model_source, aside)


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
    with _scoring(output) as scorer:
        from cli.local import Local
        from cli.reporting import Reporter
        from ml.git.revisions import review_range

        reporter = Reporter(output, all_lines, marked_only, is_review=True)
        local = Local(repo)
        start, end = review_range(local.repository, base, head)
        configuration = local.configuration(start)
        result = local.reviewer(scorer, configuration.rules).review(start, end)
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
    with _scoring(output) as scorer:
        from cli.local import Local
        from cli.reporting import Reporter

        reporter = Reporter(output, all_lines, marked_only, is_review=False)
        local = Local(repo)
        repository = local.repository
        on_disk = rev is None and repository.work_tree is not None
        commit = repository.find("HEAD") if on_disk else repository.resolve(rev or "HEAD")
        files = local.source_files(None if on_disk else commit, paths or [])
        rules = replace(local.configuration(commit).rules, max_comments=0)
        if slips is None:
            slips = bool(paths) and set(map(local.from_root, paths or [])).issuperset(files)
        reviewer = local.reviewer(scorer, rules, seek_slips=slips)
        result = reviewer.scan(commit, files, work_tree=on_disk)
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
    from ml.aside import Aside

    with Aside(threads=cores()) as aside:
        from cli.locating import locate_each

        body = body_file.read() if body_file else ""
        locate_each(aside, repo, rev, batch or (title or "", body), top, output)


@config.command()
def check(file: Path, output: Output = Format.TEXT) -> None:
    """Validate a configuration file. As JSON, print the settings that it gives."""
    from bot.config_file import parse_config

    values = parse_config(file.read_bytes(), str(file))
    print(json.dumps(values.model_dump()) if output is Format.JSON else f"{file} is valid.")
