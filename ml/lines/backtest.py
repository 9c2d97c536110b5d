"""Replaying first-parent history: what each change would have been told, and what became of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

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
from ml.processes import mapped
from ml.progress import silent
from ml.syntax.languages import SOURCE_PATTERNS

_BLOCK = 10  # commits that a helper takes at once
_MOST_HELPERS = 4  # each loads the model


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


class Reviewed(NamedTuple):
    commit: Commit
    files: list[FileDiff]
    result: Result
    origins: list[list[int]]  # of each scored line of each file in the result


def replay(
    reviewer: Reviewer,
    commits: Sequence[Commit],
    wanted: Callable[[Commit], bool],
    history: History,
) -> Iterator[Reviewed]:
    """Review the wanted ones of these consecutive commits. In the end `history` has them all.

    Helpers share out the reviews, each moving its own copy of the history along.
    """
    quiet, known = replace(reviewer, progress=silent, helpers=0), len(history)

    def move_past(block: range) -> list[Reviewed | None]:
        """Gives one item for each commit of the block that was not yet in the history."""
        start, reviews = len(history) - known, list[Reviewed | None]()
        changes = with_diffs(reviewer.repository, commits[start : block.stop], SOURCE_PATTERNS)
        for number, (commit, files) in enumerate(changes, start):
            if number in block and wanted(commit):
                reviews.append(_review(quiet, commit, files, history))
            else:
                history.apply(commit, files)
                reviews += [None] * (number in block)
        return reviews

    numbers = range(len(commits))
    blocks = [numbers[start : start + _BLOCK] for start in numbers[::_BLOCK]]
    helpers = min(reviewer.helpers, _MOST_HELPERS) * (len(blocks) > 1)
    with mapped(move_past, blocks, helpers) as reviews:
        yield from filter(
            None, reviewer.progress(chain.from_iterable(reviews), "Replaying", len(commits))
        )
    move_past(range(len(commits), len(commits)))


def _review(
    reviewer: Reviewer, commit: Commit, files: list[FileDiff], history: History
) -> Reviewed:
    change = Change(files, commit.title)
    result = reviewer.review_change(change, commit, history, commit.parent or None, commit.sha)
    history.apply(commit, files)
    origins = [[history.origins[f.path][n - 1] for n in f.lines.tolist()] for f in result.files]
    return Reviewed(commit, files, result, origins)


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
    for commit, _, result, own in replay(reviewer, commits[first:], wanted, history):
        report(result)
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
