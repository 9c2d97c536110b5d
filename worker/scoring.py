"""Fetching a pull request and scoring it, and the row that keeps the result."""

from dataclasses import asdict, replace
from typing import Any

from bot import metrics
from bot.errors import UnavailableError
from bot.github.objects import PullRequest
from bot.store import tables
from ml.errors import GitError
from ml.git.repository import Repository
from ml.lines.results import FileScores, Result, Rules
from ml.lines.reviewer import Reviewer
from ml.reasons import plain
from ml.text import printable
from worker.configuration import Configuration
from worker.context import Context
from worker.in_force import fetch_with_configuration
from worker.mirrors import pull_refs
from worker.reconciling import Sources

SHORT_HISTORY = 2000  # commits, which take about two seconds to read

_STORED_FILES, _STORED_LINES, _STORED_WIDTH = 300, 5000, 200
_AROUND = 2  # unscored lines that are stored on each side of a scored one


def fetch_pull(context: Context, pull: PullRequest) -> tuple[Repository, Configuration, str | None]:
    """The mirror, the settings, and the merge base if there is one. A fork is never touched."""
    base_ref, head_ref = pull_refs(pull.number)
    refs = {base_ref: f"refs/heads/{pull.base.ref}", head_ref: f"refs/pull/{pull.number}/head"}
    mirror, configuration = fetch_with_configuration(context, refs)
    if mirror.find(pull.head.sha) is None:
        raise UnavailableError(f"GitHub does not yet serve commit {pull.head.sha[:10]}")
    try:
        return mirror, configuration, mirror.merge_base(base_ref, pull.head.sha)
    except GitError:
        mirror.run("rev-list", "--quiet", base_ref, pull.head.sha)  # fails if it is damage
        return mirror, configuration, None


def score(
    context: Context, mirror: Repository, pull: PullRequest, base: str, rules: Rules
) -> Result:
    """A long history that has never been read is left to the slow lane."""
    use_history = bool(context.stored.indexed_commit) or not mirror.find(f"{base}~{SHORT_HISTORY}")
    rules = replace(rules, shift=context.stored.shift)
    scorer = context.services.scorer
    reviewer = Reviewer(mirror, scorer, context.folder, rules, use_history=use_history)
    with metrics.stage("score"):
        return reviewer.review(base, pull.head.sha, pull.title)


def riskiest_files(result: Result) -> list[FileScores]:
    return sorted(result.files, key=lambda file: -file.scores.max(initial=0))[:_STORED_FILES]


def review_row(
    context: Context, pull: PullRequest, result: Result, sources: Sources, shadow: bool
) -> tables.Review:
    return tables.Review(
        **context.subject,
        title=printable(pull.title),
        base=result.base,
        head=result.head,
        shadow=shadow,
        has_history=result.has_history or not result.lines_scored,
        lines_scored=result.lines_scored,
        files=_stored_lines(result, sources),
        skipped=[asdict(file) | {"path": printable(file.path)} for file in result.skipped[:1000]],
        findings=[
            tables.Finding(
                path=printable(finding.path),
                start_line=finding.start_line,
                end_line=finding.end_line,
                kind=finding.kind,
                probability=finding.probability,
                inline=finding.inline,
                reasons=[printable(plain(reason)) for reason in finding.reasons],
            )
            for finding in result.findings
        ],
    )


def _stored_lines(result: Result, sources: Sources) -> list[dict[str, Any]]:
    files, room = [], _STORED_LINES
    for file in riskiest_files(result):
        texts = sources.get(file.path, ())
        scores = dict(zip(file.lines.tolist(), file.scores.round(4).tolist(), strict=True))
        near = {number + step for number in scores for step in range(-_AROUND, _AROUND + 1)}
        lines = [
            [n, scores.get(n), printable(texts[n - 1][:_STORED_WIDTH].expandtabs(4).rstrip())]
            for n in sorted(n for n in near if 1 <= n <= len(texts))[:room]
        ]
        if lines:
            files.append({"path": printable(file.path), "lines": lines})
        room -= len(lines)
    return files
