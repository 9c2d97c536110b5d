"""What a repository's past fixes say about some lines. Only these reasons earn a comment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.git.diffs import FileDiff, Hunk
from ml.history.features import HistoryView
from ml.history.fixes import DAY, YEAR
from ml.history.index import Fix
from ml.lines.change import Change
from ml.lines.guards import removed_guards
from ml.lines.lookalikes import ALIKE, lookalikes
from ml.lines.rows import FEATURES, old_spans
from ml.reasons import Code, CommitLink, Reason, brief, with_commas
from ml.syntax.source import Function, Source

_RECENT = 2 * YEAR
_GUARD_REACH = 10  # lines
_FIXES_SHOWN = 2


class Ground(NamedTuple):
    reason: Reason
    check: Reason | None = None


@dataclass(frozen=True)
class Place:
    file: FileDiff
    source: Source
    lines: range  # from 0
    function: Function | None  # the one around the riskiest line
    change: Change | None  # None where there is no diff
    view: HistoryView | None

    @property
    def hunk(self) -> Hunk | None:
        hunks = self.file.hunks if self.change else []
        return next((h for h in hunks if h.new_start <= self.lines.start < h.new_end), None)


def may_have_precedent(features: NDArray[Any]) -> NDArray[np.bool_]:
    """For each row. Each kind of precedent is also a feature, and so bears on the score."""

    def column(name: str) -> NDArray[Any]:
        return features[:, FEATURES.index(name)]

    newest = np.minimum(column("here_since_fix"), column("function_since_fix"))
    found = (newest <= np.log1p(_RECENT / DAY)) | (column("like_a_correction") >= ALIKE)
    return np.asarray((found | (column("removes_guard") > 0)) & (column("has_history") > 0))


def precedents(place: Place) -> list[Ground]:
    """The strongest of those about this place, and the closest from anywhere."""
    if (view := place.view) is None:
        return []
    own = chain(_removed_guard(place, view), _earlier_fixes(place, view))
    return [*islice(own, 1), *islice(_closest_fix(place, view), 1)]


def file_record(place: Place) -> Iterator[Ground]:
    """True of the whole file, and so too vague to earn a comment."""
    if view := place.view:
        fixes = view.history.fixes_to_file(place.file.old_path or "")
        if len(fixes := [fix for fix in fixes if view.now - fix.time <= YEAR]) > 1:
            opening = f"This file was fixed {_times(fixes)} in the last year, most recently by "
            yield Ground((opening, _link(fixes[0]), "."))


def _link(fix: Fix) -> CommitLink:
    return CommitLink(fix.sha, brief(fix.title))


def _times(fixes: Sequence[Fix]) -> str:
    return {1: "once", 2: "twice"}.get(len(fixes), f"{len(fixes)} times")


def _still_handled(fix: Fix) -> Reason:
    return ("Check that the case from ", CommitLink(fix.sha), " is still handled.")


def _removed_guard(place: Place, view: HistoryView) -> Iterator[Ground]:
    if place.change and (function := place.function):
        for guard in removed_guards(view.history, place.file, place.source, place.change):
            is_near = (
                place.lines.start - _GUARD_REACH <= guard.line < place.lines.stop + _GUARD_REACH
            )
            if is_near and function.start <= guard.line < function.end:
                reason = ("This change removes the ", Code(guard.condition), " check that ")
                yield Ground((*reason, _link(guard.fix), " wrote."), _still_handled(guard.fix))


def _earlier_fixes(place: Place, view: HistoryView) -> Iterator[Ground]:
    """Those to these lines, and then those to their function."""
    old = old_spans(place.file.hunks, len(place.source.lines))
    opening = "This replaces code that" if place.change else "This code"
    spans: list[tuple[Reason, int, int]] = [
        ((opening,), old[place.lines.start, 0], old[place.lines.stop - 1, 1])
    ]
    if place.function and (kept := _kept_lines(place.function, place.file.hunks)):
        spans.append(((Code(place.function.name),), old[kept.start, 0], old[kept.stop - 1, 1]))
    for subject, start, end in spans:
        fixes = view.history.fixes_to_lines(place.file.old_path or "", start, end)
        if fixes := [fix for fix in fixes if view.now - fix.time <= _RECENT]:
            more = len(fixes) - _FIXES_SHOWN
            reason = (
                *subject,
                f" was fixed {_times(fixes)} in the last two years: ",
                *with_commas(map(_link, fixes[:_FIXES_SHOWN])),
                f" and {more} more." if more > 0 else ".",
            )
            yield Ground(reason, _still_handled(fixes[0]))


def _kept_lines(function: Function, hunks: Sequence[Hunk]) -> range:
    """A function's lines, less hunks at its ends: those may have replaced another function."""
    start, end = function.start, function.end
    for hunk in hunks:
        if hunk.new_start <= start < hunk.new_end:
            start = hunk.new_end
        if hunk.new_start < end < hunk.new_end:
            end = hunk.new_start
    return range(start, end)


def _closest_fix(place: Place, view: HistoryView) -> Iterator[Ground]:
    for row, fix, *texts in lookalikes([place.source.lines[line] for line in place.lines], view):
        if view.now - fix.time <= _RECENT:
            before, after = (Code(text.decode(errors="replace")) for text in texts)
            line, change = place.lines[row] + 1, (" corrected from ", before, " to ", after, ".")
            yield Ground(
                (f"Line {line} is like one that ", _link(fix), *change),
                (f"Check whether line {line} needs the same correction.",),
            )
