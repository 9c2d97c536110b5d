"""Reviewing a change, and scanning standing files: the one path that every caller takes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from ml.git.commits import Commit, read_commits
from ml.git.diffs import FileDiff, changed_paths, diff
from ml.git.repository import Repository
from ml.history.features import HistoryView
from ml.history.index import History
from ml.history.snapshots import history_at
from ml.lines.change import Change
from ml.lines.findings import choose_findings
from ml.lines.lots import Prepared, in_lots, prepare
from ml.lines.ranges import mode_of
from ml.lines.results import FileScores, Result, Rules, Skipped
from ml.lines.rows import Rows, changed_rows, standing_rows
from ml.lines.scorer import LineScorer
from ml.lines.scoring import Range, score_lot
from ml.paths import TOO_LARGE, Purpose, is_authored, purpose_of
from ml.processes import mapped
from ml.progress import Progress, silent
from ml.syntax.languages import LANGUAGES, SOURCE_PATTERNS, language_of
from ml.syntax.source import Source

MAX_ADDED_LINES = 100_000  # in one review
MAX_FILES = 5000  # likewise

_LOTS_TO_SHARE = 4  # fewer are read as one, in the time that the model takes to load
_NOT_PARSED = f"not {' or '.join(language.name for language in LANGUAGES.values())}"


@dataclass(frozen=True)
class Reviewer:
    repository: Repository
    scorer: LineScorer
    cache: Path  # for this repository's history snapshots
    rules: Rules = field(default_factory=Rules)
    progress: Progress = silent
    use_history: bool = True
    seek_slips: bool = True
    helpers: int = 0  # the most processes to fork, to read many files at once

    def review(self, base: str | None, head: str | None, title: str | None = None) -> Result:
        """Score what `head`, or the work tree, adds to its ancestor `base`, or to nothing."""
        repository = self.repository
        [last] = read_commits(repository, [head or repository.resolve("HEAD")])
        if head is None:
            last = Commit("", "", last.time, repository.user(), "")
        start = base or repository.empty_tree()
        files = diff(repository, start, head, SOURCE_PATTERNS)
        change = Change(files, last.title if title is None else title)
        changed = [file for file in files if file.path and file.added]
        history = self._history(base) if changed else None
        return self.with_other_files(self.review_change(change, last, history, base, head))

    def with_other_files(self, result: Result) -> Result:
        """Add to what a review skipped the changed files that are not source code."""
        start = result.base or self.repository.empty_tree()
        others = [
            p for p in changed_paths(self.repository, start, result.head) if not language_of(p)
        ]
        skipped = [Skipped(p, self._why_not(FileDiff(p, p)) or _NOT_PARSED) for p in others]
        return replace(result, skipped=sorted([*result.skipped, *skipped], key=lambda s: s.path))

    def review_change(
        self,
        change: Change,
        last: Commit,
        history: History | None,
        base: str | None,
        head: str | None,
    ) -> Result:
        """For callers that walk through history, and so hold the diff and the history already."""
        left_out, wanted, total = [], list[FileDiff](), 0
        # Product code first, so that a limit cuts tests before it.
        files = sorted(change.files, key=lambda file: purpose_of(file.name) is not Purpose.PRODUCT)
        for file in (file for file in files if file.path and (file.added or file.is_too_large)):
            reason = self._why_not(file)
            if not reason and len(wanted) == MAX_FILES:
                reason = f"past the limit of {MAX_FILES:,} files"
            if not reason and total + file.added > MAX_ADDED_LINES:
                reason = f"past the limit of {MAX_ADDED_LINES:,} added lines"
            if reason:
                left_out.append(Skipped(file.name, reason))
            else:
                wanted.append(file)
                total += file.added
        view = HistoryView(history, last.time, last.author) if history else None
        describe = partial(
            changed_rows, change=change, history=view, context=self.scorer.config.context
        )
        result = self._score(wanted, describe, head is None, change, view, left_out)
        return replace(result, base=base, head=head)

    def scan(self, commit: str | None, paths: Sequence[str], *, work_tree: bool) -> Result:
        """Score every code line of the given files, at a commit or as they stand on disk."""
        repository = self.repository
        blobs = repository.tree(commit) if commit else {}
        edits = diff(repository, commit, None, SOURCE_PATTERNS) if commit and work_tree else []
        edited = {file.path: file for file in edits}
        skipped, wanted = [], []
        for path in paths:
            blob = blobs.get(path, "")
            file = edited.get(path) or FileDiff(path, path, blob, blob)
            if reason := self._why_not(file):
                skipped.append(Skipped(path, reason))
            else:
                wanted.append(file)
        history = self._history(commit) if wanted else None
        now = history.commits["time"][-1] if history else 0
        view = HistoryView(history, now, "") if history else None
        head = None if work_tree and (edits or not commit) else commit

        def describe(source: Source, file: FileDiff) -> Rows:
            return standing_rows(source, file, range(len(source.lines)), view)

        result = self._score(wanted, describe, work_tree, None, view, skipped)
        return replace(result, base=commit, head=head)

    def _history(self, commit: str | None) -> History | None:
        if commit is None or self.repository.is_shallow or not self.use_history:
            return None
        return history_at(self.repository, commit, self.cache, self.progress)

    def _why_not(self, file: FileDiff) -> str | None:
        if self.rules.ignores(file.name):
            return "ignored by the configuration"
        if not is_authored(file.name):
            return f"{purpose_of(file.name)} file"
        if not language_of(file.name):
            return _NOT_PARSED
        if file.is_too_large:
            return TOO_LARGE
        return None if file.is_regular else "not a regular file"

    def _score(
        self,
        wanted: list[FileDiff],
        describe: Callable[[Source, FileDiff], Rows],
        work_tree: bool,
        change: Change | None,
        view: HistoryView | None,
        skipped: list[Skipped],
    ) -> Result:
        """The result names no commits yet."""
        scorer, repository = self.scorer, self.repository
        contents = (
            map(repository.read_work_file, (file.name for file in wanted))
            if work_tree
            else repository.blobs(file.blob for file in wanted)
        )
        work = partial(prepare, describe=describe, scorer=scorer, seek_slips=self.seek_slips)
        lots = in_lots(zip(wanted, contents, strict=True))
        calibration = scorer.calibrations[mode_of(diff=bool(change), history=bool(view))]
        calibration, files, ranges = calibration.shifted(self.rules.shift), [], []

        def scored(prepared: Iterable[Prepared]) -> Iterator[tuple[FileScores, list[Range]]]:
            for lot in prepared:
                skipped.extend(lot.skipped)
                yield from score_lot(lot, scorer, calibration)

        first = list(islice(lots, _LOTS_TO_SHARE))
        is_large = len(first) == _LOTS_TO_SHARE
        shares = chain(first, lots) if is_large else [list(chain.from_iterable(first))]
        with mapped(work, shares, self.helpers * is_large) as prepared:
            for file, own in self.progress(scored(prepared), "Scoring", len(wanted)):
                files.append(file)
                ranges += own
        findings = choose_findings(ranges, self.rules, change, view)
        skipped.sort(key=lambda file: file.path)
        return Result(None, None, findings, skipped, files, bool(view))
