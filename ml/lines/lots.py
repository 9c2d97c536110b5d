"""Files in lots, each parsed, described and tokenised. None of this needs torch."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.git.diffs import FileDiff
from ml.lines.precedents import may_have_precedent
from ml.lines.results import Skipped
from ml.lines.rows import Rows
from ml.lines.scorer import LineScorer
from ml.lines.windows import Table
from ml.paths import unreadable_because
from ml.slips.survey import Survey, survey
from ml.syntax.source import Source, parse

Lot = list[tuple[FileDiff, bytes | None]]

_LOT_BYTES = 400_000  # about 8,000 lines of code


@dataclass(frozen=True, eq=False)
class Subject:
    """A file to score. Each array has a value for each of its scored lines."""

    file: FileDiff  # against the commit that the history ends at
    content: bytes
    lines: NDArray[np.int64]
    groups: NDArray[np.int64]
    lengths: NDArray[np.int64]
    may_have_precedent: NDArray[np.bool_]


class Prepared(NamedTuple):
    subjects: list[Subject]
    skipped: list[Skipped]
    table: Table | None  # of all the subjects' rows, if there are any
    sites: Survey | None  # where slips are sought


def in_lots(files: Iterable[tuple[FileDiff, bytes | None]]) -> Iterator[Lot]:
    lot, size = [], 0
    for file, content in files:
        lot.append((file, content))
        size += len(content or b"")
        if size >= _LOT_BYTES:
            yield lot
            lot, size = [], 0
    if lot:
        yield lot


def prepare(
    lot: Lot, describe: Callable[[Source, FileDiff], Rows], scorer: LineScorer, seek_slips: bool
) -> Prepared:
    subjects, skipped, described, searched = [], list[Skipped](), [], []
    for file, content in lot:
        if content is None:
            skipped.append(Skipped(file.name, "not a regular file"))
        elif reason := unreadable_because(content):
            skipped.append(Skipped(file.name, reason))
        elif source := parse(file.name, content):
            rows = describe(source, file)
            skipped += (Skipped(file.name, reason) for reason in source.limits_passed)
            if rows.scored.any():
                subjects.append(_subject(file, content, rows))
                described.append(rows)
                searched += [(source, subjects[-1].lines)] * seek_slips
    table = scorer.table(described) if described else None
    return Prepared(subjects, skipped, table, survey(searched, scorer.base) if searched else None)


def _subject(file: FileDiff, content: bytes, rows: Rows) -> Subject:
    scored, lengths = rows.scored, np.fromiter(map(len, rows.texts), np.int64)
    precedent = may_have_precedent(rows.features)[scored]
    return Subject(
        file, content, rows.lines[scored], rows.groups[scored], lengths[scored], precedent
    )
