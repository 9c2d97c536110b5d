"""From described files to scores for their lines, and ranges that could become findings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.git.diffs import FileDiff
from ml.lines.precedents import may_have_precedent
from ml.lines.ranges import Calibration, merge_lines
from ml.lines.results import FileScores
from ml.lines.rows import Rows
from ml.lines.scorer import LineScorer
from ml.slips.finder import Suspect

_ROWS_AT_ONCE = 30_000  # bounds the memory of a large scan


@dataclass(frozen=True, eq=False)
class Subject:
    """A file to score."""

    file: FileDiff  # against the commit that the history ends at
    content: bytes
    slips: NDArray[np.float64] | None = None  # for each scored line
    suspects: list[Suspect] = field(default_factory=list)


class Range(NamedTuple):
    subject: Subject
    lines: range  # from 0
    peak: int  # the riskiest of them
    probability: float
    may_have_precedent: bool = False
    suspect: Suspect | None = None  # for a slip


def score_files(
    described: Iterable[tuple[Subject, Rows]], scorer: LineScorer, calibration: Calibration
) -> tuple[list[FileScores], list[Range]]:
    files, ranges = [], []
    for chunk in _chunks(described):
        all_logits = scorer.logits([rows for _, rows in chunk])
        for (subject, rows), logits in zip(chunk, all_logits, strict=True):
            scored = rows.scored
            lines, scores = rows.lines[scored], calibration.line_scores(logits[scored])
            lengths = np.fromiter(map(len, rows.texts), np.int64)[scored]
            files.append(FileScores(subject.file.name, lines + 1, scores, lengths, subject.slips))
            parts = list(merge_lines(lines, rows.groups[scored], scores))
            probabilities = calibration.range_probabilities(scores, parts).tolist()
            precedent = may_have_precedent(rows.features)[scored].tolist()
            for part, probability in zip(parts, probabilities, strict=True):
                own = lines[part].tolist()
                peak, span = own[scores[part].argmax()], range(own[0], own[-1] + 1)
                ranges.append(Range(subject, span, peak, probability, any(precedent[part])))
            ranges += [
                Range(subject, range(s.line, s.line + 1), s.line, s.probability, suspect=s)
                for s in subject.suspects
            ]
    return files, ranges


def _chunks(described: Iterable[tuple[Subject, Rows]]) -> Iterator[list[tuple[Subject, Rows]]]:
    chunk, size = [], 0
    for subject, rows in described:
        if rows.scored.any():
            chunk.append((subject, rows))
            size += len(rows.texts)
        if size >= _ROWS_AT_ONCE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
