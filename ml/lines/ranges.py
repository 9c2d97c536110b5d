"""From line logits to calibrated probabilities, for lines and for ranges of lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_RANGE = 15  # lines
_LEAST_SHARE = 0.3  # of the riskiest line's probability, for a neighbour to join its range


def sigmoid(logits: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(0.5 + 0.5 * np.tanh(logits.astype(np.float64) / 2))


def mode_of(*, diff: bool, history: bool) -> str:
    """Each way of using the model has its own calibration."""
    return ("review" if diff else "scan") + ("" if history else "_without_history")


def merge_lines(lines: NDArray[Any], groups: NDArray[Any], scores: NDArray[Any]) -> Iterator[slice]:
    """Divide a file's scored lines into ranges, each grown outwards from its riskiest line."""
    line, group, score = lines.tolist(), groups.tolist(), scores.tolist()
    taken = [False] * len(line)
    for peak in np.argsort(-scores, kind="stable").tolist():
        if taken[peak]:
            continue
        first = last = peak
        taken[peak] = True
        while joining := [
            (score[row], row)
            for row in (first - 1, last + 1)
            if 0 <= row < len(line)
            and not taken[row]
            and group[row] == group[peak]
            and score[row] >= _LEAST_SHARE * score[peak]
            and line[max(row, last)] - line[min(row, first)] < MAX_RANGE
        ]:
            row = max(joining)[1]
            first, last, taken[row] = min(first, row), max(last, row), True
        yield slice(first, last + 1)


def range_features(scores: NDArray[Any], ranges: list[slice]) -> NDArray[np.float64]:
    """Lines near each other are fixed together, so their probabilities do not simply add up."""
    score = scores.tolist()
    rows = [(max(score[part]), sum(score[part])) for part in ranges]
    return np.asarray(np.log(np.reshape(rows, (-1, 2)) + 1e-9))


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
