"""Linking closed issues to the commits that closed them, and so judging past suggestions."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile

from sqlalchemy import delete, select, update

from bot.repo_config import TriageConfig
from bot.store import rows
from bot.store.tables import FixedIssue, Suggestion, Triage
from ml.git.commits import read_commits, touched_paths
from ml.git.repository import Repository
from ml.text import printable
from worker.context import Context
from worker.sensitive import is_labelled_sensitive, reads_as_sensitive

_COMMITS = 5000  # the latest, whose messages are read
_OVERLAP = timedelta(days=1)  # with the last look: a merge and its closing come a moment apart
_BODY = 2000  # characters; the locator reads only a report's opening
_MOST_PATHS = 30  # a commit that touches more says nothing about any of them


def closed_by(text: str, full_name: str) -> set[int]:
    """The numbers after GitHub's closing keywords, where they are this repository's."""
    name = re.escape(full_name)
    where = rf"(?:(?:{name})?#|GH-|https?://[^/\s]+/{name}/issues/)"
    keyword = rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+{where}([0-9]{{1,12}})\b"
    return set(map(int, re.findall(keyword, text, re.IGNORECASE)))


def link_fixed_issues(context: Context, mirror: Repository, tip: str, config: TriageConfig) -> int:
    """Those closed or edited since the last look. Gives how many."""
    looked = context.stored.linked_at
    since = looked - _OVERLAP if looked else datetime(2000, 1, 1, tzinfo=UTC)
    issues = {issue.number: issue for issue in context.client.closed_issues(since)}
    if not issues:
        return 0
    fixes: dict[int, str] = {}
    for sha, text in _messages(context, mirror, tip, since):
        for number in closed_by(text, context.client.repository.full_name) & issues.keys():
            fixes.setdefault(number, sha)
    touched = touched_paths(mirror, read_commits(mirror, list(fixes.values())))
    ours = {"repository_id": context.hint.repository_id}
    for (number, sha), changed in zip(fixes.items(), touched, strict=True):
        issue, paths = issues[number], list(map(printable, changed))
        _judge(context, number, paths)
        if len(paths) <= _MOST_PATHS:
            title, body = printable(issue.title), (issue.body or "")[:_BODY].replace("\0", "")
            row = FixedIssue(**ours, number=number, title=title, body=body, commit=sha, paths=paths)
            rows.replace(context.database, row, "repository_id", "number")
    # These would be named, with their files, as similar to later issues.
    secret = [
        n for n, i in issues.items() if is_labelled_sensitive(i, config) or reads_as_sensitive(i)
    ]
    rows.execute(
        context.database, delete(FixedIssue).filter_by(**ours).where(FixedIssue.number.in_(secret))
    )
    return len(fixes)


def _messages(
    context: Context, mirror: Repository, tip: str, since: datetime
) -> Iterator[tuple[str, str]]:
    """Commits of the default branch, with their pull requests' descriptions or their messages."""
    on_branch = set(islice(mirror.ancestry(tip), _COMMITS))
    for pull in takewhile(lambda p: p.updated_at >= since, context.client.closed_pull_requests()):
        if pull.merged_at and pull.merge_commit_sha and pull.merge_commit_sha in on_branch:
            yield pull.merge_commit_sha, f"{pull.title}\n{pull.body or ''}"
    log = mirror.run("rev-list", f"-n{_COMMITS}", "--format=%B%x00", "--encoding=UTF-8", tip, "--")
    for entry in log.decode(errors="replace").split("\0")[:-1]:
        header, _, message = entry.lstrip().partition("\n")
        yield header.removeprefix("commit "), message


def _judge(context: Context, number: int, paths: Sequence[str]) -> None:
    triage = select(Triage.id).filter_by(repository_id=context.hint.repository_id, number=number)
    suggested = update(Suggestion).where(Suggestion.triage_id.in_(triage))
    rows.execute(context.database, suggested.values(hit=Suggestion.path.in_(paths[:10_000])))
