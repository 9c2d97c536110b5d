"""Integer arrays that grow, and runs of items that are stored end to end."""

from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray


def integers(zeros: int = 0) -> "array[int]":
    return array("q", bytes(8 * zeros))


def as_numpy(values: "array[int]") -> NDArray[np.int64]:
    """A view, not a copy. The array cannot grow while the view lives."""
    return np.frombuffer(values, dtype=np.int64)


def spans(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.int64]:
    """The ranges `start .. start + length`, one after another."""
    offsets = starts - (np.cumsum(lengths) - lengths)
    return np.repeat(offsets, lengths) + np.arange(lengths.sum())


def starts_of(lengths: NDArray[Any]) -> NDArray[np.int64]:
    return np.cumsum(lengths, dtype=np.int64) - lengths


def runs(rows: NDArray[np.intp], keys: NDArray[Any]) -> list[NDArray[np.intp]]:
    """The rows, cut wherever their key changes."""
    return np.split(rows, np.flatnonzero(np.diff(keys[rows])) + 1) if len(rows) else []
