"""Lines that fixes corrected, before and after; and which of them a new line is most like."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ml.arrays import as_numpy, spans, starts_of
from ml.git.diffs import Hunk
from ml.history.words import WORD_SLOTS, Words, find_words, overlap, tokens_of

if TYPE_CHECKING:
    from ml.history.index import History

_NOT_LOGIC = re.compile(rb"#|\*|/[/*]|import |from |[\"':]")
_LONGEST = 140  # bytes; a longer line is no use as an example
_COMMON = 40  # a word in more corrections than this says nothing about any
_DAMPING = 4.0  # so that one shared word does not make two short lines alike


def corrected_lines(hunk: Hunk) -> Iterator[tuple[bytes, bytes]]:
    """Each line that a small hunk altered, and what it became."""
    if len(hunk.removed) > 4 or not 0 < len(hunk.inserted) <= 8:
        return
    new = [(tokens_of(line), line.strip()) for line in hunk.inserted]
    whole = b" ".join(token for tokens, _ in new for token in tokens)
    for before in map(bytes.strip, hunk.removed):
        old = tokens_of(before)
        if _NOT_LOGIC.match(before) or len(find_words(before)) < 2:
            continue
        likeness, after = max((overlap(old, tokens), text) for tokens, text in new)
        only_wrapped = whole == b" ".join(old) or any(old == tokens for tokens, _ in new)
        if likeness >= 0.4 and not only_wrapped and max(len(before), len(after)) <= _LONGEST:
            yield before, after


class CorrectionSearch:
    """Lines are compared by their words, each weighted by how seldom the repository writes it."""

    def __init__(self, history: "History") -> None:
        slots, owners = (as_numpy(history.correction_words[key]) for key in ("slot", "correction"))
        self._history, self._uses = history, np.bincount(slots, minlength=WORD_SLOTS)
        self._sizes = np.bincount(owners, self._weights(slots))
        # The corrections that hold each word, one word after another.
        self._owners, self._starts = np.sort(slots << 32 | owners) % 2**32, starts_of(self._uses)

    def _weights(self, slots: NDArray[np.int64]) -> NDArray[np.float64]:
        written = as_numpy(self._history.words["written"])[slots]
        rarity = np.log((len(self._history) + 20) / (written + 1))
        return np.where(self._uses[slots] <= _COMMON, rarity, 0)

    def closest(self, words: Words) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """For each line, how like its closest correction it is, from 0 to 1; and which that is."""
        weights = self._weights(words.slots)
        uses = self._uses[words.slots] * (weights > 0)
        owners = self._owners[spans(self._starts[words.slots], uses)]
        width = len(self._sizes) + 1
        pairs, pair_of = np.unique(np.repeat(words.lines, uses) * width + owners, False, True)
        lines, owners = np.divmod(pairs, width)
        shared = np.bincount(pair_of, np.repeat(weights, uses))
        alike = shared / (words.total(weights)[lines] + self._sizes[owners] - shared + _DAMPING)

        likeness, closest = np.zeros(len(words.counts)), np.full(len(words.counts), -1)
        np.maximum.at(likeness, lines, alike)
        best = alike == likeness[lines]
        np.maximum.at(closest, lines[best], owners[best])  # of equals, the newest
        return likeness, closest
