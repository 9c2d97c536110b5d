"""The names in lines of code, hashed, so that history can count them in a table of fixed size."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

WORD_SLOTS = 1 << 17

find_words = re.compile(rb"[A-Za-z_]\w{2,}+").findall
_TOKEN = re.compile(rb"\w+|[^\w\s(),;:{}'\"\\]")


def slots_of(text: bytes) -> set[int]:
    return {zlib.crc32(word) % WORD_SLOTS for word in set(find_words(text))}


def tokens_of(text: bytes) -> list[bytes]:
    """Less what a formatter may add or take away: spaces, quotes, brackets and separators."""
    return _TOKEN.findall(text)


def overlap(one: Sequence[bytes], other: Sequence[bytes]) -> float:
    return len({*one} & {*other}) / max(len({*one, *other}), 1)


@dataclass(frozen=True)
class Words:
    """The distinct words of each of some lines, laid end to end."""

    words: list[bytes]
    slots: NDArray[np.int64]
    lines: NDArray[np.int64]  # which line each is in
    counts: NDArray[np.int64]  # for each line

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> "Words":
        found = list(map(dict.fromkeys, map(find_words, texts)))
        words = list(chain.from_iterable(found))
        slots = np.fromiter(map(zlib.crc32, words), np.int64, len(words)) % WORD_SLOTS
        counts = np.fromiter(map(len, found), np.int64, len(found))
        return cls(words, slots, np.repeat(np.arange(len(found)), counts), counts)

    def total(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(self.lines, values, len(self.counts))

    def mean(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.total(values) / np.maximum(self.counts, 1))

    def most(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each line's greatest value, or 0 if that is greater."""
        most = np.zeros(len(self.counts))
        np.maximum.at(most, self.lines, values.astype(np.float64))
        return most
