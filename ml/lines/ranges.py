"""From line logits to calibrated probabilities, for lines and for ranges of lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_RANGE = 15  # lines


def sigmoid(logits: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(0.5 + 0.5 * np.tanh(logits.astype(np.float64) / 2))


def mode_of(*, diff: bool, history: bool) -> str:
    """Each way of using the model has its own calibration."""
    return ("review" if diff else "scan") + ("" if history else "_without_history")


def merge_lines(lines: NDArray[Any], groups: NDArray[Any], scores: NDArray[Any]) -> Iterator[slice]:
    """Divide a file's scored lines into ranges, taking first those that hold the most risk."""
    ends = np.minimum(
        np.searchsorted(lines, lines + MAX_RANGE), np.searchsorted(groups, groups, side="right")
    )
    totals = np.cumsum(np.append(0, scores))
    taken, stops = bytearray(len(lines)), ends.tolist()
    for start in np.argsort(totals[:-1] - totals[ends], kind="stable").tolist():
        if not any(taken[start : stops[start]]):
            taken[start : stops[start]] = b"\1" * (stops[start] - start)
            yield slice(start, stops[start])
    # What is left between two ranges is too short for a whole one.
    start = taken.find(0)
    while start >= 0:
        stop = taken.index(1, start)
        yield slice(start, stop)
        start = taken.find(0, stop)


def range_features(scores: NDArray[Any], ranges: list[slice]) -> NDArray[np.float64]:
    """Lines near each other are fixed together, so their probabilities do not simply add up."""
    score = scores.tolist()
    rows = [(sum(score[part]), part.stop - part.start) for part in ranges]
    logs = np.log(np.reshape(rows, (-1, 2)) + 1e-9)
    # Without the square, the likeliest ranges, which get the comments, are overstated.
    return np.column_stack([logs, logs[:, 0] ** 2])


@dataclass(frozen=True)
class Calibration:
    """Two logistic regressions, each as its coefficients and then its intercept."""

    line: list[float]
    range: list[float]

    def shifted(self, shift: float) -> "Calibration":
        return Calibration(self.line, [*self.range[:-1], self.range[-1] + shift])

    def line_scores(self, logits: NDArray[Any]) -> NDArray[np.float64]:
        return sigmoid(logits * self.line[0] + self.line[1])

    def range_probabilities(self, scores: NDArray[Any], ranges: list[slice]) -> NDArray[np.float64]:
        return sigmoid(range_features(scores, ranges) @ self.range[:-1] + self.range[-1])
