"""A file as one run of tokens, and how often a phrase occurs in any stretch of it."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.syntax.source import Source

MARGIN = 8  # empty tokens at each end, so that every real one has neighbours

_TOKEN = re.compile(
    rb"[^\S\n]*+([().,]|(?![rbuf]{1,3}[\"']|is |not )[A-Za-z_][\w$\x80-\xff]*+"  # the usual, first
    rb"""|(?:[rbu]{0,2}|(r?fr?))(?:\"{3}[\s\S]*?\"{3}|'{3}[\s\S]*?'{3}"""
    rb"""|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)"""
    rb"|is +not\b|not +in\b|\d[\w.]*|[\w$\x80-\xff]+"
    rb"|[-+*/%&|^<>=!:]=|&&|\|\||\+\+|--|->|::|\*\*|\n\s*|\S)"
)
_INTERPOLATED = re.compile(rb"(?<=\{)[A-Za-z_]\w*")
_PART = re.compile(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_POSITION_BITS = np.uint64(24)
# One odd multiplier for each place in a phrase.
_MIXERS = np.random.default_rng(0).integers(2**62, size=2 * MARGIN + 1).astype(np.uint64) * 4 + 1


def is_name(token: bytes) -> bool:
    return token[:1].isalpha() or token[:1] == b"_"


def is_value(token: bytes) -> bool:
    """A name, a keyword or a literal."""
    return token[-1:].isalnum() or token[-1:] in b"_'\""


def split_name(name: bytes) -> list[bytes]:
    """maxRetry_2 is max, Retry and 2."""
    return _PART.findall(name)


@lru_cache(maxsize=50_000)
def name_parts(name: bytes) -> frozenset[bytes]:
    return frozenset(part.lower().removesuffix(b"s") for part in split_name(name[:80]))


def likeness(one: bytes, other: bytes) -> float:
    ours, theirs = name_parts(one), name_parts(other)
    return len(ours & theirs) / len(ours | theirs) if not ours.isdisjoint(theirs) else 0.0


def _tokens_in(text: bytes) -> Iterator[re.Match[bytes]]:
    # Each of the spaces at the very end would start a search through all the others.
    return _TOKEN.finditer(text.rstrip(b" \t\r\f\v"))


@lru_cache(maxsize=5000)
def lex(text: bytes) -> tuple[bytes, ...]:
    return tuple(match[1] for match in _tokens_in(text))


def hashed(tokens: Iterable[bytes]) -> NDArray[np.uint64]:
    return np.fromiter(map(zlib.crc32, tokens), np.uint64)


class Stream:
    """Spacing and comments are gone, so no edit to them can change what the model sees."""

    def __init__(self, source: Source) -> None:
        tokens, starts = [b""] * MARGIN, [-1] * MARGIN
        for match in _tokens_in(source.code):
            token, start = match[1], match.start(1)
            tokens.append(b"\n" if token[0] == 10 else b'f""' if match[2] else token)
            starts.append(start)
            if match[2]:  # an f-string reads variables
                for name in _INTERPOLATED.finditer(token):
                    tokens.append(name[0])
                    starts.append(start + name.start())
        self.tokens = tokens + [b""] * MARGIN
        self.starts = starts + [len(source.code)] * MARGIN
        self._ids = hashed(self.tokens)

    def at(self, byte: int) -> int:
        """The first token that starts at this byte or after it."""
        return bisect_left(self.starts, byte)

    def phrase_counts(
        self,
        left: int,
        right: int,
        words: NDArray[np.uint64],
        gaps: NDArray[Any],
        cuts: NDArray[Any],
    ) -> NDArray[np.int64]:
        """How often each word stands among the same neighbours as it would in its gap.

        `gaps` is [words, 2] and `cuts` is [words, n], both in tokens. The result is
        [words, n - 1]: a count for each stretch between two cuts.
        """
        before, after = self._neighbours(range(-left, 0)), self._neighbours(range(1, right + 1))
        sought = words * _MIXERS[MARGIN] + before[gaps[:, 0]] + after[gaps[:, 1] - 1]
        return np.diff(self._ranks(before + after, sought, cuts)[0])

    def pair_counts(
        self, words: NDArray[np.uint64], follower: bytes, cuts: NDArray[Any]
    ) -> NDArray[np.int64]:
        """The same, for each word followed by one given token."""
        sought = words * _MIXERS[MARGIN] + hashed([follower]) * _MIXERS[MARGIN + 1]
        return np.diff(self._ranks(self._neighbours(range(1, 2)), sought, cuts)[0])

    def occurrences(
        self, words: NDArray[np.uint64], gaps: NDArray[Any], cuts: NDArray[Any]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each word's counts alone; and how far from its gap it last stood and next stands."""
        edges = np.column_stack([cuts[:, 0], gaps, cuts[:, -1], cuts])
        ranks, keys = self._ranks(np.uint64(0), words * _MIXERS[MARGIN], edges)
        nearest = keys.take(ranks[:, 1:3] - np.array([1, 0]), mode="clip")
        distances = np.abs((nearest % (np.uint64(1) << _POSITION_BITS)).astype(np.int64) - gaps)
        exists = np.diff(ranks[:, :4])[:, ::2] > 0
        return np.diff(ranks[:, 4:]), np.where(exists, np.minimum(distances, 1000), 1000)

    def _neighbours(self, offsets: range) -> NDArray[np.uint64]:
        mixed = np.zeros_like(self._ids)
        inner = slice(MARGIN - 1, len(mixed) - MARGIN + 1)
        for offset in offsets:
            shifted = self._ids[inner.start + offset : inner.stop + offset]
            mixed[inner] += shifted * _MIXERS[MARGIN + offset]
        return mixed

    def _ranks(
        self, neighbours: Any, sought: NDArray[np.uint64], cuts: NDArray[Any]
    ) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
        """A key is a phrase's hash and then its position, so a count is a difference of ranks."""
        phrases = (self._ids * _MIXERS[MARGIN] + neighbours) >> _POSITION_BITS << _POSITION_BITS
        keys = np.sort(phrases + np.arange(len(phrases), dtype=np.uint64))
        queries = (sought >> _POSITION_BITS << _POSITION_BITS)[:, None] + cuts.astype(np.uint64)
        return np.searchsorted(keys, queries), keys
