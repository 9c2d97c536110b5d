"""What Bugsplorer is told about each line. Training and serving both come through here."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.git.diffs import FileDiff, Hunk
from ml.history.features import HISTORY_FEATURES, HistoryView
from ml.history.words import Words, find_words
from ml.lines.change import CHANGE_FEATURES, Change, squeezed
from ml.lines.guards import removed_guards
from ml.lines.structure import STRUCTURE_FEATURES, structure_of
from ml.paths import Purpose, purpose_of
from ml.syntax.source import Source

_HUNK_FEATURES = ("hunk_added", "hunk_removed", "hunk_offset", "is_moved", "likeness_to_removed")
_FILE_FEATURES = ("file_added", "file_removed", "file_hunks", "file_is_new")
_FUNCTION_FEATURES = ("function_added", "function_share_added")
_DIFF_FEATURES = (*_HUNK_FEATURES, *_FUNCTION_FEATURES, *_FILE_FEATURES, *CHANGE_FEATURES)
_TEXT_FEATURES = ("line_length", "words", "calls", "copies", "word_uses", "lone_words")
_PAST_FEATURES = (*HISTORY_FEATURES, "removes_guard")
# History comes last, so that one slice can hide it.
FEATURES = (*_TEXT_FEATURES, "is_product", *STRUCTURE_FEATURES, *_DIFF_FEATURES, *_PAST_FEATURES)
HISTORY_COLUMNS = slice(-len(_PAST_FEATURES), None)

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
    return _describe(list(_diff_rows(source, file, change, context)), source, file, change, history)


def standing_rows(
    source: Source, file: FileDiff, lines: range, history: HistoryView | None
) -> Rows:
    """Code lines with no diff. Any hunks only say how the file differs from the history's."""
    rows = [_Row(Role.STANDING, line, source.lines[line]) for line in filter(source.is_code, lines)]
    return _describe(rows, source, file, None, history)


def old_spans(hunks: list[Hunk], length: int) -> NDArray[np.int64]:
    """[length, 2]: for each new line, the span of old lines that it is or that it replaced."""
    shift = np.zeros(length + 1, np.int64)
    for hunk in hunks:
        shift[min(hunk.new_end, length)] += len(hunk.removed) - len(hunk.inserted)
    spans: NDArray[np.int64] = (np.arange(length) + np.cumsum(shift[:-1]))[:, None] + np.array(
        [0, 1]
    )
    for hunk in hunks:
        spans[hunk.new_start : hunk.new_end] = hunk.old_start, hunk.old_end
    return spans


def _diff_rows(source: Source, file: FileDiff, change: Change, context: int) -> Iterator[_Row]:
    hunks = [h for h in file.hunks if any(map(source.is_code, range(h.new_start, h.new_end)))]
    shown = 0
    for index, hunk in enumerate(hunks):
        following = hunks[index + 1].new_start if index + 1 < len(hunks) else len(source.lines)
        before = range(max(shown, hunk.new_start - context), hunk.new_start)
        after = range(hunk.new_end, min(hunk.new_end + context, following))
        for line in filter(source.is_code, before):
            yield _Row(Role.CONTEXT, line, source.lines[line])
        yield from _hunk_rows(source, hunk, change)
        for line in filter(source.is_code, after):
            yield _Row(Role.CONTEXT, line, source.lines[line])
        shown = after.stop


def _hunk_rows(source: Source, hunk: Hunk, change: Change) -> Iterator[_Row]:
    sizes = np.log1p([hunk.new_end - hunk.new_start, len(hunk.removed)]).tolist()
    for text in list(filter(_NAME.search, hunk.removed))[:_REMOVED_SHOWN]:
        yield _Row(Role.REMOVED, hunk.new_start, text, hunk.new_start, (*sizes, 0, 0, 0))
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
        yield _Row(Role.ADDED, line, text, hunk.new_start, features)


def _describe(
    rows: list[_Row],
    source: Source,
    file: FileDiff,
    change: Change | None,
    history: HistoryView | None,
) -> Rows:
    texts = [row.text.strip()[:_LINE_BYTES] for row in rows]
    owners, places = [source.function_by_line[row.line] for row in rows], []
    for row, function in zip(rows, owners, strict=True):
        around = (function.start, function.end) if function else (row.line, row.line + 1)
        places.append((row.role, row.line, row.hunk_start, *around))
    table = np.array(places, dtype=np.int64).reshape(len(rows), 5)
    (roles, lines, hunks), functions = table.T[:3], table[:, 3:]
    is_boundary = np.diff(hunks, prepend=0) != 0
    is_boundary[1:] |= np.array([one is not other for one, other in pairwise(owners)], bool)
    words = Words.of(texts)
    kinds, structure = structure_of(source, lines.tolist())

    features = np.zeros((len(rows), len(FEATURES)), np.float32)
    columns = [
        *_text_features(texts, words, source),
        np.full(len(rows), purpose_of(file.name) is Purpose.PRODUCT),
        structure,
        *(_diff_features(rows, roles, lines, functions, file, change) if change else []),
    ]
    described = np.column_stack(columns)
    features[:, : described.shape[1]] = described
    if history:
        old = old_spans(file.hunks, len(source.lines))
        old_functions = np.column_stack([old[functions[:, 0], 0], old[functions[:, 1] - 1, 1]])
        past = features[:, HISTORY_COLUMNS]
        past[:, :-1] = history.features(file.old_path, file.name, old[lines], old_functions, words)
        for guard in removed_guards(history.history, file, source, change) if change else []:
            past[(functions[:, 0] <= guard.line) & (guard.line < functions[:, 1]), -1] = 1
    return Rows(
        texts=[text.decode(errors="replace") for text in texts],
        lines=lines,
        groups=np.cumsum(is_boundary),
        roles=roles,
        kinds=kinds,
        features=features,
    )


def _text_features(texts: list[bytes], words: Words, source: Source) -> list[NDArray[np.float64]]:
    """What the line encoder cannot see: the end of a long line, and how usual it is in its file."""
    copies, in_file = Counter(map(bytes.strip, source.lines)), Counter(find_words(source.code))
    counts = [(len(text), text.count(b"("), copies[text]) for text in texts]
    lengths, calls, repeats = np.array(counts).reshape(-1, 3).T
    uses = np.fromiter(map(in_file.__getitem__, words.words), np.int64, len(words.words))
    return [
        *np.log1p([lengths, words.counts, calls, repeats]),
        words.mean(np.log1p(uses)),
        words.mean(uses == 1),
    ]


def _diff_features(
    rows: list[_Row],
    roles: NDArray[np.int64],
    lines: NDArray[np.int64],
    functions: NDArray[np.int64],
    file: FileDiff,
    change: Change,
) -> list[NDArray[np.float64]]:
    in_function = np.diff(np.searchsorted(lines[roles == Role.ADDED], functions))
    sizes = np.log1p([file.added, file.removed, len(file.hunks)])
    return [
        np.reshape([row.hunk_features for row in rows], (len(rows), len(_HUNK_FEATURES))),
        np.log1p(in_function),
        in_function / np.diff(functions),
        np.tile([*sizes, file.old_path is None, *change.features], (len(rows), 1)),
    ]
