"""A stored review's lines, laid out for showing: each with its shade and the findings it ends."""

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass

from bot.store.tables import Finding, Review

# A scale fixed for all reviews, so that a safe change looks safe. A typical line is near 0.016.
_STEPS = (0.01, 0.02, 0.04, 0.08)
LEGEND = (f"under {_STEPS[0]:.0%}", *(f"{step:.0%}+" for step in _STEPS))


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    score: float | None  # None for context
    follows_gap: bool
    findings: list[Finding]

    @property
    def shade(self) -> int | None:
        return None if self.score is None else bisect(_STEPS, self.score)


@dataclass(frozen=True)
class ShadedReview:
    files: dict[str, list[Line]]
    unplaced: list[Finding]  # those whose lines are no longer kept


def shade(review: Review) -> ShadedReview:
    ending = defaultdict(list)
    for finding in review.findings:
        ending[finding.path, finding.end_line].append(finding)
    files: dict[str, list[Line]] = {}
    for file in review.files:
        lines = files[file["path"]] = []
        for number, score, text in file["lines"]:
            gap = bool(lines) and number > lines[-1].number + 1
            lines.append(Line(number, text, score, gap, ending.pop((file["path"], number), [])))
    return ShadedReview(files, [finding for left in ending.values() for finding in left])
