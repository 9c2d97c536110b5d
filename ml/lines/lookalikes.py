"""The past correction that is closest to some lines, where it has something to teach."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from ml.history.features import HistoryView
from ml.history.index import Fix
from ml.history.words import Words, tokens_of

# A shared name or two is not enough: such fixes nearly always turn out to be about something else.
ALIKE = 0.45  # the least likeness of two lines' words
_SAME_ORDER = 0.7  # and the least share of their tokens that run in the same order


class Lookalike(NamedTuple):
    row: int
    fix: Fix
    before: bytes
    after: bytes


def lookalikes(texts: Sequence[bytes], view: HistoryView) -> Iterator[Lookalike]:
    """Lines that look much as a corrected one did, and lack its correction. Closest first."""
    likeness, closest = view.corrections.closest(Words.of(texts))
    for row in np.argsort(-likeness, kind="stable").tolist():
        if likeness[row] < ALIKE:
            return
        fix, before, after = view.history.correction(closest[row])
        if _needs_it_too(texts[row][:400], before, after):
            yield Lookalike(row, fix, before, after)


def _needs_it_too(text: bytes, before: bytes, after: bytes) -> bool:
    ours, old, new = map(tokens_of, (text, before, after))
    # Where a line was split or joined, half of a statement shows nothing.
    depths = {line.count(b"(") - line.count(b")") for line in (text, before, after)}
    is_whole = len(depths) == 1 and old[:1] == new[:1]
    only_numbers = old != new and all(token.isdigit() for token in {*old} ^ {*new})
    has_it = {*new} - {*old} <= {*ours} and ({*old} - {*new}).isdisjoint(ours)
    is_alike = SequenceMatcher(None, ours, old).ratio() >= _SAME_ORDER
    return is_whole and is_alike and not only_numbers and not has_it
