"""Replaying first-parent history: what each change would have been told, and what became of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ml.errors import AnalysisError
from ml.git.commits import Commit, commits_up_to, with_diffs
from ml.git.diffs import FileDiff
from ml.history.fixes import YEAR
from ml.history.index import Fix, History
from ml.history.labels import Labels
from ml.history.snapshots import history_at
from ml.lines.change import Change
from ml.lines.results import Finding, Result
from ml.lines.reviewer import Reviewer
from ml.progress import silent
from ml.syntax.languages import SOURCE_PATTERNS


@dataclass(frozen=True)
class Replayed:
    commit: Commit
    result: Result
    fixes: dict[tuple[str, int], Fix]  # by path and line: the fix that came within a year
    is_judged: bool  # a year of history follows it

    def fix_of(self, finding: Finding) -> Fix | None:
        """The first fix to any of a finding's lines."""
        lines = range(finding.start_line, finding.end_line + 1)
        found = (self.fixes.get((finding.path, line)) for line in lines)
        return min(filter(None, found), key=lambda fix: fix.time, default=None)


def replay(
    reviewer: Reviewer,
    commits: Sequence[Commit],
    wanted: Callable[[Commit], bool],
    history: History,
) -> Iterator[tuple[Commit, list[FileDiff], Result]]:
    """Review the wanted ones of these consecutive commits. `history` moves past each in turn."""
    quiet = replace(reviewer, progress=silent)
    changes = with_diffs(reviewer.repository, commits, SOURCE_PATTERNS)
    for commit, files in reviewer.progress(changes, "Replaying", len(commits)):
        result = None
        if wanted(commit):
            change = Change(files, commit.title)
            result = quiet.review_change(change, commit, history, commit.parent or None, commit.sha)
        history.apply(commit, files)
        if result:
            yield commit, files, result


def backtest(
    reviewer: Reviewer,
    head: str,
    wanted: Callable[[Commit], bool],
    report: Callable[[Result], None] = lambda result: None,
) -> list[Replayed]:
    """The wanted commits, oldest first. Each is scored before any later one has been read."""
    repository = reviewer.repository
    if repository.is_shallow:
        raise AnalysisError("a backtest needs the whole history: run `git fetch --unshallow`")
    commits = commits_up_to(repository, head)
    first = next((n for n, commit in enumerate(commits) if wanted(commit)), None)
    if first is None:
        return []
    start = commits[first].parent
    history = (
        history_at(repository, start, reviewer.cache, reviewer.progress) if start else History()
    )

    scored = []
    for commit, _, result in replay(reviewer, commits[first:], wanted, history):
        report(result)
        origins = [history.origins[file.path] for file in result.files]
        own = [
            [origin[n - 1] for n in f.lines]
            for f, origin in zip(result.files, origins, strict=True)
        ]
        scored.append((commit, result, own))

    labels, replayed = Labels(history), []
    for commit, result, own in scored:
        fixes = {
            (file.path, line): fix
            for file, written in zip(result.files, own, strict=True)
            for line, origin in zip(file.lines.tolist(), written, strict=True)
            if (fix := labels.fix_within_year(origin, commit.time))
        }
        replayed.append(Replayed(commit, result, fixes, commit.time <= commits[-1].time - YEAR))
    return replayed
