"""From the slip head's margins to probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.arrays import starts_of


def odds_features(margins: NDArray[Any], counts: NDArray[Any]) -> NDArray[np.float64]:
    """Among many options, each is less likely to be the one that was meant."""
    return np.column_stack([margins, np.repeat(np.log(counts - 1.0), counts)])


@dataclass(frozen=True)
class SlipCalibration:
    kinds: list[list[float]]  # for each Slip, a logistic regression: coefficients, then intercept
    listed: float = 1.0  # the least probability for a slip to be a finding
    inline: float = 1.0  # to get a comment

    def odds(
        self, margins: NDArray[Any], counts: NDArray[Any], slips: NDArray[Any]
    ) -> NDArray[np.float64]:
        """For each option, that it was meant and the first of its site was written by mistake."""
        fitted = np.array(self.kinds)[slips]
        logits = (odds_features(margins, counts) * fitted[:, :-1]).sum(axis=1) + fitted[:, -1]
        logits[starts_of(counts)] = -np.inf
        return np.asarray(np.exp(np.minimum(logits, 30)))


def line_probabilities(odds: NDArray[Any], lines: NDArray[Any], count: int) -> NDArray[np.float64]:
    """A line holds at most one slip, so the odds of its options add up."""
    total = np.bincount(lines, odds, count)
    return np.asarray(total / (1 + total))
