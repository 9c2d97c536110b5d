"""From prepared files to scores for their lines, and ranges that could become findings."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.lines.lots import Prepared, Subject
from ml.lines.ranges import Calibration, merge_lines
from ml.lines.results import FileScores
from ml.lines.rows import Role
from ml.lines.scorer import LineScorer
from ml.slips.finder import Suspect


class Range(NamedTuple):
    subject: Subject
    lines: range  # from 0
    peak: int  # the riskiest of them
    probability: float
    may_have_precedent: bool = False
    suspect: Suspect | None = None  # for a slip


def score_lot(
    lot: Prepared, scorer: LineScorer, calibration: Calibration
) -> Iterator[tuple[FileScores, list[Range]]]:
    if lot.table is None:
        return
    logits = scorer.logits(lot.table)[lot.table.roles >= Role.ADDED]
    ends = np.cumsum([len(subject.lines) for subject in lot.subjects])
    all_scores = np.split(calibration.line_scores(logits), ends[:-1])
    unsought: Sequence[tuple[NDArray[np.float64] | None, list[Suspect]]] = [(None, [])] * len(ends)
    all_slips = scorer.slips.judge(lot.sites) if lot.sites else unsought
    for subject, scores, (slips, suspects) in zip(lot.subjects, all_scores, all_slips, strict=True):
        ranges = list(_risks(subject, scores, calibration))
        ranges += [
            Range(subject, range(s.line, s.line + 1), s.line, s.probability, suspect=s)
            for s in suspects
        ]
        name = subject.file.name
        yield FileScores(name, subject.lines + 1, scores, subject.lengths, slips), ranges


def _risks(
    subject: Subject, scores: NDArray[np.float64], calibration: Calibration
) -> Iterator[Range]:
    parts = list(merge_lines(subject.lines, subject.groups, scores))
    probabilities = calibration.range_probabilities(scores, parts).tolist()
    lines, precedent = subject.lines.tolist(), subject.may_have_precedent.tolist()
    for part, probability in zip(parts, probabilities, strict=True):
        own = lines[part]
        peak, span = own[scores[part].argmax()], range(own[0], own[-1] + 1)
        yield Range(subject, span, peak, probability, any(precedent[part]))
