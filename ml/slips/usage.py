"""How the rest of a file uses each option. The site itself is never counted."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.slips.stream import Stream

# How many tokens on the left and on the right of an option make a phrase with it.
_PHRASES = ((1, 0), (2, 0), (4, 0), (0, 1), (0, 2), (0, 4), (1, 1), (2, 2), (4, 4))
_STRETCHES = ("earlier", "statement_start", "statement_end", "body", "else", "later")
_FOLLOWERS = {"read_from": b".", "assigned": b"="}

USAGE_FACTS = (
    *(f"phrase_{a}_{b}_{where}" for (a, b), where in product(_PHRASES, ("function", "file"))),
    *(f"{what}_{where}" for what, where in product(("name", *_FOLLOWERS), _STRETCHES)),
    *("name_in_file", "since_name", "until_name"),
)


def usage(
    stream: Stream, ends: NDArray[np.uint64], names: NDArray[np.uint64], cuts: NDArray[np.int64]
) -> Iterator[NDArray[Any]]:
    """Columns of USAGE_FACTS.

    Each option has its first and last token, the name that it is about, and eight cuts through its
    function. The site lies between the third and fourth, and _STRETCHES between the others.
    """
    gaps = cuts[:, 2:4]
    first, last = np.zeros(len(cuts), np.int64), np.full(len(cuts), len(stream.tokens))
    near = np.column_stack([first, cuts[:, 0], gaps + np.array([-1, 1]), cuts[:, -1], last])
    near = np.maximum.accumulate(near, axis=1)
    for left, right in _PHRASES:
        counts = stream.phrase_counts(left, right, ends[:, 0 if left else 1], gaps, near)
        yield counts[:, 1] + counts[:, 3]
        yield counts[:, 0] + counts[:, 4]
    counts, distances = stream.occurrences(names, gaps, cuts)
    paired = cuts.copy()  # a pair that starts just before the site would end in it
    paired[:, 2] = np.maximum(cuts[:, 2] - 1, cuts[:, 1])
    pairs = (stream.pair_counts(names, token, paired) for token in _FOLLOWERS.values())
    for table in (counts, *pairs):
        yield np.delete(table, 2, axis=1)
    yield stream.phrase_counts(0, 0, names, gaps, near)[:, [0, 4]].sum(axis=1)
    yield distances
