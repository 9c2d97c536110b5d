"""What Bugsplorer is told about each line. Training and serving both come through here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.git.diffs import FileDiff, Hunk
from ml.history.features import HISTORY_FEATURES, HistoryView
from ml.lines.change import CHANGE_FEATURES, Change, squeezed
from ml.lines.structure import STRUCTURE_FEATURES, structure_of
from ml.paths import Purpose, purpose_of
from ml.syntax.source import Source

_HUNK_FEATURES = ("hunk_added", "hunk_removed", "hunk_offset", "is_moved", "likeness_to_removed")
_FILE_FEATURES = ("file_added", "file_removed", "file_hunks", "file_is_new")
_DIFF_FEATURES = (*_HUNK_FEATURES, *_FILE_FEATURES, *CHANGE_FEATURES)
# History comes last, so that one slice can hide it.
FEATURES = ("line_length", "is_product", *STRUCTURE_FEATURES, *_DIFF_FEATURES, *HISTORY_FEATURES)
HISTORY_COLUMNS = slice(-len(HISTORY_FEATURES), None)

_REMOVED_SHOWN = 3  # lines of each hunk
_LINE_BYTES = 200  # more than any preset's tokens can hold
_NAME = re.compile(rb"\w+")


class Role(IntEnum):
    CONTEXT = 0
    REMOVED = 1
    ADDED = 2
    STANDING = 3  # a line of a file that is scanned without a diff


class _Row(NamedTuple):
    role: Role
    line: int  # in the new file, from 0; for a removed line, where it stood
    text: bytes
    old_start: int
    old_end: int
    hunk_start: int = -1
    hunk_features: tuple[float, ...] = (0,) * len(_HUNK_FEATURES)


@dataclass(frozen=True)
class Rows:
    """The lines of one file that the model reads, in order."""

    texts: list[str]
    lines: NDArray[np.int64]  # counted from 0
    groups: NDArray[np.int64]  # one for each function and hunk; no finding spans two
    roles: NDArray[np.int64]
    kinds: NDArray[np.int64]  # of the statement that each line belongs to
    features: NDArray[np.float32]  # [rows, FEATURES]

    @property
    def scored(self) -> NDArray[np.bool_]:
        return self.roles >= Role.ADDED


def changed_rows(
    source: Source, file: FileDiff, change: Change, history: HistoryView | None, context: int
) -> Rows:
    """A file's added code lines, what they replaced, and `context` lines on each side."""
    rows = list(_diff_rows(source, file, change, context))
    sizes = np.log1p([file.added, file.removed, len(file.hunks)])
    shared = [*sizes, file.old_path is None, *change.features]
    return _describe(rows, source, file.old_path, file.name, shared, history)


def standing_rows(
    source: Source, file: FileDiff, lines: range, history: HistoryView | None
) -> Rows:
    """Code lines with no diff. Any hunks only say how the file differs from the history's."""
    spans = _old_spans(file.hunks, len(source.lines))
    code = filter(source.is_code, lines)
    rows = [_Row(Role.STANDING, line, source.lines[line], *spans[line]) for line in code]
    shared = [0.0] * (len(_FILE_FEATURES) + len(CHANGE_FEATURES))
    return _describe(rows, source, file.old_path, file.name, shared, history)


def _old_spans(hunks: list[Hunk], length: int) -> list[tuple[int, int]]:
    """For each new line, the span of old lines that it is or that it replaced."""
    spans: list[tuple[int, int]] = []
    old = 0
    for hunk in hunks:
        spans += ((line, line + 1) for line in range(old, hunk.old_start))
        spans += [(hunk.old_start, hunk.old_end)] * (hunk.new_end - hunk.new_start)
        old = hunk.old_end
    return spans + [(line, line + 1) for line in range(old, old + length - len(spans))]


def _diff_rows(source: Source, file: FileDiff, change: Change, context: int) -> Iterator[_Row]:
    hunks = [h for h in file.hunks if any(map(source.is_code, range(h.new_start, h.new_end)))]
    spans = _old_spans(file.hunks, len(source.lines))
    shown = 0
    for index, hunk in enumerate(hunks):
        following = hunks[index + 1].new_start if index + 1 < len(hunks) else len(source.lines)
        before = range(max(shown, hunk.new_start - context), hunk.new_start)
        after = range(hunk.new_end, min(hunk.new_end + context, following))
        for line in filter(source.is_code, before):
            yield _Row(Role.CONTEXT, line, source.lines[line], *spans[line])
        yield from _hunk_rows(source, hunk, change)
        for line in filter(source.is_code, after):
            yield _Row(Role.CONTEXT, line, source.lines[line], *spans[line])
        shown = after.stop


def _hunk_rows(source: Source, hunk: Hunk, change: Change) -> Iterator[_Row]:
    place = (hunk.old_start, hunk.old_end, hunk.new_start)
    sizes = np.log1p([hunk.new_end - hunk.new_start, len(hunk.removed)]).tolist()
    for text in list(filter(_NAME.search, hunk.removed))[:_REMOVED_SHOWN]:
        yield _Row(Role.REMOVED, hunk.new_start, text, *place, (*sizes, 0, 0, 0))
    old_names = set(_NAME.findall(b" ".join(hunk.removed)))
    for line in filter(source.is_code, range(hunk.new_start, hunk.new_end)):
        text = source.lines[line]
        names = set(_NAME.findall(text))
        features = (
            *sizes,
            (line - hunk.new_start) / (hunk.new_end - hunk.new_start),
            squeezed(text) in change.removed_lines,
            len(names & old_names) / max(len(names), 1),
        )
        yield _Row(Role.ADDED, line, text, *place, features)


def _describe(
    rows: list[_Row],
    source: Source,
    old_path: str | None,
    path: str,
    shared: list[float],
    history: HistoryView | None,
) -> Rows:
    count = len(rows)
    texts = [row.text.strip() for row in rows]
    places = [(row.role, row.line, row.hunk_start, row.old_start, row.old_end) for row in rows]
    roles, lines, hunks, starts, ends = np.array(places, dtype=np.int64).reshape(count, 5).T
    functions = [source.function_by_line[row.line] for row in rows]
    is_boundary = np.diff(hunks, prepend=0) != 0
    is_boundary[1:] |= np.array([one is not other for one, other in pairwise(functions)], bool)
    kinds, structure = structure_of(source, lines.tolist())
    columns = [
        np.log1p([len(text) for text in texts]),
        np.full(count, purpose_of(path) is Purpose.PRODUCT),
        structure,
        np.reshape([row.hunk_features for row in rows], (count, len(_HUNK_FEATURES))),
        np.tile(shared, (count, 1)),
        history.features(old_path, path, starts, ends)
        if history
        else np.zeros((count, len(HISTORY_FEATURES))),
    ]
    return Rows(
        texts=[text[:_LINE_BYTES].decode(errors="replace") for text in texts],
        lines=lines,
        groups=np.cumsum(is_boundary),
        roles=roles,
        kinds=kinds,
        features=np.column_stack(columns).astype(np.float32),
    )
