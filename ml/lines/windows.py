"""Cutting files into overlapping windows, and windows into batches for Bugsplorer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.arrays import spans
from ml.lines.config import BugsplorerConfig
from ml.lines.rows import HISTORY_COLUMNS
from ml.neural.base import Tokens


@dataclass(frozen=True)
class Batch:
    """Windows of rows, laid end to end."""

    tokens: Tokens  # of the texts
    texts: NDArray[Any]  # [rows]: which text each row has; equal lines may share one
    roles: NDArray[Any]
    kinds: NDArray[Any]
    features: NDArray[Any]  # [rows, FEATURES]
    window_lengths: NDArray[Any]


@dataclass(frozen=True)
class Windows:
    """Overlapping windows over files whose rows are stored end to end.

    A row that lies in two windows is scored in one: that in which it is further from the edge.
    """

    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    own_starts: NDArray[np.int64]
    own_ends: NDArray[np.int64]

    @classmethod
    def over(cls, file_rows: NDArray[Any], config: BugsplorerConfig) -> "Windows":
        windows, first = [], 0
        margin = config.overlap // 2
        for rows in file_rows.tolist():
            last = first + rows
            stop = max(last - config.overlap, first + 1) if rows else first
            for start in range(first, stop, config.window - config.overlap):
                end = min(start + config.window, last)
                own_start = start if start == first else start + margin
                own_end = end if end == last else end - config.overlap + margin
                windows.append((start, end - start, own_start, own_end))
            first = last
        return cls(*np.array(windows, dtype=np.int64).reshape(-1, 4).T)

    def rows(self, chosen: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """The rows of these windows, and whether each is scored there."""
        lengths = self.lengths[chosen]
        rows = spans(self.starts[chosen], lengths)
        low, high = (np.repeat(edge[chosen], lengths) for edge in (self.own_starts, self.own_ends))
        return rows, (low <= rows) & (rows < high)

    def batches(self, order: NDArray[np.int64], rows: int) -> list[NDArray[np.int64]]:
        """These windows in runs of about so many rows."""
        batch = (np.cumsum(self.lengths[order]) - 1) // rows
        return np.split(order, np.flatnonzero(np.diff(batch)) + 1) if len(order) else []


@dataclass(frozen=True)
class Table:
    """The tokenised rows of many files, end to end."""

    tokens: Tokens
    texts: NDArray[Any]
    roles: NDArray[Any]
    kinds: NDArray[Any]
    features: NDArray[Any]
    windows: Windows

    def batch(self, chosen: NDArray[np.int64], hide_history: NDArray[np.bool_] | bool) -> Batch:
        """The chosen windows, with history hidden from all, none or some of them."""
        rows, lengths = self.windows.rows(chosen)[0], self.windows.lengths[chosen]
        distinct, texts = np.unique(self.texts[rows], return_inverse=True)
        features = self.features[rows].astype(np.float32)
        features[
            np.repeat(np.broadcast_to(hide_history, len(chosen)), lengths), HISTORY_COLUMNS
        ] = 0
        tokens = self.tokens.take(distinct)
        return Batch(tokens, texts, self.roles[rows], self.kinds[rows], features, lengths)
