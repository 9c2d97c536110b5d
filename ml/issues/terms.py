"""Words of code and prose as hashed terms, and BM25 over them."""

import re
import string
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np
import Stemmer
from numpy.typing import NDArray

Terms = NDArray[np.uint32]  # [distinct terms, 2]: each term's hash and its count
Column = NDArray[np.float64]  # a value for each document
Numbers = NDArray[np.intp]

_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode() + bytes(range(128, 256))
_SEPARATORS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\x00-\x7f]+")
_STOP_WORDS = frozenset(
    """about also am an and are as at be been but by can could did do does for from had has have
    how if in into is it its just me my no not of on or our self should so some than that the
    their them then there these they this to was we were what when which will with would you
    your""".split()  # noqa: SIM905
)
_STEMMER = Stemmer.Stemmer("english", 0)
_K1, _B = 1.2, 0.75


def words_in(text: bytes) -> list[bytes]:
    return text.translate(_SEPARATORS).split()


@lru_cache(maxsize=300_000)
def terms_of(word: bytes) -> tuple[int, ...]:
    """`readTimeouts` gives the terms read, timeout and, as a whole, readtimeouts."""
    parts = [part.lower() for part in _PARTS.findall(word[:100].decode(errors="replace"))]
    terms = _STEMMER.stemWords([p for p in parts if len(p) > 1 and p not in _STOP_WORDS])
    if len(parts) > 1:
        terms.append("".join(parts))
    return tuple(zlib.crc32(term.encode()) for term in terms)


def _as_terms(counts: dict[int, int]) -> Terms:
    return np.array([list(counts), list(counts.values())], np.uint32).T.copy()


def count_terms(text: bytes) -> Terms:
    counts: dict[int, int] = {}
    for word, count in Counter(words_in(text)).items():
        for term in terms_of(word):
            counts[term] = counts.get(term, 0) + count
    return _as_terms(counts)


def each_once(hashes: Iterable[int]) -> Terms:
    return _as_terms(dict.fromkeys(hashes, 1))


def exact_terms(names: Iterable[bytes]) -> Terms:
    """Whole names, with their case."""
    return each_once(map(zlib.crc32, names))


def totals(owners: Numbers, values: Column, count: int) -> Column:
    return np.bincount(owners, values, count).astype(np.float64)


class Documents:
    """Term counts laid end to end. Building this costs one copy, so none of it is kept on disk."""

    def __init__(self, documents: Sequence[Terms]) -> None:
        self.count = len(documents)
        self._terms = np.concatenate([np.empty((0, 2), np.uint32), *documents])
        self._ends = np.cumsum(np.fromiter(map(len, documents), np.int64, self.count))
        running = np.concatenate([[0], np.cumsum(self._terms[:, 1], dtype=np.int64)])
        self.lengths = np.diff(running[self._ends], prepend=0).astype(float)

    @cached_property
    def _inverted(self) -> tuple[NDArray[np.uint32], Numbers]:
        order = np.argsort(self._terms[:, 0])
        return self._terms[order, 0], np.repeat(range(self.count), np.diff([0, *self._ends]))[order]

    def holders(self, name: str) -> list[int]:
        """The documents that have this exact name."""
        terms, owners = self._inverted
        term = np.uint32(zlib.crc32(name.encode(errors="replace")))
        return sorted(owners[terms.searchsorted(term) : terms.searchsorted(term, "right")].tolist())

    def search(self, query: Terms) -> "Matches":
        wanted = np.sort(query[:, 0])
        possible = np.zeros(1 << 16, dtype=bool)  # a first sieve, on each hash's low half
        possible[wanted.astype(np.uint16)] = True
        places = np.flatnonzero(possible[self._terms[:, 0].astype(np.uint16)])
        slots = np.searchsorted(wanted, self._terms[places, 0]).clip(max=len(wanted) - 1)
        found = wanted[slots] == self._terms[places, 0]
        places, slots = places[found], slots[found]
        documents = np.searchsorted(self._ends, places, side="right")
        counts = self._terms[places, 1].astype(float)
        return Matches(self.lengths, wanted, documents, slots, counts)

    def cosines(self, query: Terms) -> Column:
        """Each document's tf-idf likeness to the query, from 0 to 1."""
        terms = np.concatenate([self._terms, query])
        sizes = np.diff([0, *self._ends, len(terms)])
        owners = np.repeat(np.arange(self.count + 1), sizes)  # the query is the last
        _, slots, frequency = np.unique(terms[:, 0], return_inverse=True, return_counts=True)
        # As if there were 20 more documents, since a handful says little about what is rare.
        weights = (1 + np.log(terms[:, 1])) * np.log((self.count + 20) / frequency[slots])
        weights /= np.sqrt(np.bincount(owners, weights**2))[owners]
        asked = np.bincount(slots, weights * (owners == self.count))
        return totals(owners, weights * asked[slots], self.count + 1)[:-1]


class Matches:
    """Where a query's terms occur. It can then be scored by any subset of those terms."""

    def __init__(
        self,
        lengths: Column,
        terms: NDArray[np.uint32],
        documents: Numbers,
        slots: Numbers,
        counts: Column,
    ) -> None:
        self.terms, self._lengths, self._count = terms, lengths, len(lengths)
        self._documents, self._slots, self._counts = documents, slots, counts
        self.frequency = np.bincount(slots, minlength=len(terms))
        self.rarity = np.log1p((self._count - self.frequency + 0.5) / (self.frequency + 0.5))
        relative_length = lengths[documents] * self._count / max(lengths.sum(), 1)
        self._strength = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative_length))

    def merged(self, parts: Numbers, owners: Numbers, shares: Column, count: int) -> "Matches":
        """The same search in new documents: each owner is given a share of a present one."""
        starts = np.searchsorted(self._documents, parts)
        sizes = np.searchsorted(self._documents, parts, side="right") - starts
        gifts = np.repeat(np.arange(len(parts)), sizes)
        places = np.arange(len(gifts)) + (starts - np.cumsum(sizes) + sizes)[gifts]
        width = max(len(self.terms), 1)
        cells, cell = np.unique(owners[gifts] * width + self._slots[places], return_inverse=True)
        counts = totals(cell, self._counts[places] * shares[gifts], len(cells))
        lengths = totals(owners, self._lengths[parts] * shares, count)
        return Matches(lengths, self.terms, *np.divmod(cells, width), counts)

    def weights(self, query: Terms) -> Column:
        """Each searched term's weight in a query. Repeating a word counts for less and less."""
        weights, query = np.zeros(len(self.terms)), query[np.isin(query[:, 0], self.terms)]
        weights[np.searchsorted(self.terms, query[:, 0])] = 1 + np.log(query[:, 1])
        return weights

    def bm25(self, query: Terms, rarity: Column | None = None) -> Column:
        """`rarity` may come from the same search in a larger collection."""
        weights = self.weights(query) * (self.rarity if rarity is None else rarity)
        return totals(self._documents, weights[self._slots] * self._strength, self._count)

    def shares(self, query: Terms) -> Column:
        """Each term is worth one, shared among the documents that have it."""
        worth = (self.weights(query) > 0) / np.maximum(self.frequency, 1)
        return totals(self._documents, worth[self._slots], self._count)

    def coverage(self, query: Terms) -> Column:
        """How much of each document consists of the query's terms."""
        counts = (self.weights(query) > 0)[self._slots] * self._counts
        return totals(self._documents, counts, self._count) / np.maximum(self._lengths, 1)

    def table(self, documents: Numbers, slots: Numbers) -> NDArray[np.float64]:
        """[documents, slots]: how strongly each holds each of these searched terms."""
        distinct, rows = np.unique(documents, return_inverse=True)
        wanted = np.isin(self._documents, distinct)
        table = np.zeros((len(distinct), len(self.terms)))
        found = np.searchsorted(distinct, self._documents[wanted]), self._slots[wanted]
        table[found] = self._strength[wanted]
        return table[np.ix_(rows, slots)]
