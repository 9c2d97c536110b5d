"""Words of code and prose as hashed terms, and BM25 over them."""

import re
import string
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import Stemmer
from numpy.typing import NDArray

Terms = NDArray[np.uint32]  # [distinct terms, 2]: each term's hash and its count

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


def exact_terms(names: Iterable[bytes]) -> Terms:
    """Whole names, with their case, each once."""
    return _as_terms(dict.fromkeys(map(zlib.crc32, names), 1))


class Documents:
    """Term counts laid end to end. Building this costs one copy, so no inverted index is kept."""

    def __init__(self, documents: Sequence[Terms]) -> None:
        self.count = len(documents)
        self._terms = np.concatenate([np.empty((0, 2), np.uint32), *documents])
        self._ends = np.cumsum([len(document) for document in documents], dtype=np.int64)
        running = np.concatenate([[0], np.cumsum(self._terms[:, 1], dtype=np.int64)])
        self.lengths = np.diff(running[self._ends], prepend=0)

    def search(self, query: Terms) -> "Matches":
        wanted = np.sort(query[:, 0])
        possible = np.zeros(1 << 16, dtype=bool)  # a first sieve, on each hash's low half
        possible[wanted.astype(np.uint16)] = True
        places = np.flatnonzero(possible[self._terms[:, 0].astype(np.uint16)])
        slots = np.searchsorted(wanted, self._terms[places, 0]).clip(max=len(wanted) - 1)
        found = wanted[slots] == self._terms[places, 0]
        places, slots = places[found], slots[found]
        documents = np.searchsorted(self._ends, places, side="right")
        return Matches(self, wanted, documents, slots, self._terms[places, 1])

    def cosines(self, query: Terms) -> NDArray[np.float64]:
        """Each document's tf-idf likeness to the query, from 0 to 1."""
        terms = np.concatenate([self._terms, query])
        sizes = np.diff([0, *self._ends, len(terms)])
        owners = np.repeat(np.arange(self.count + 1), sizes)  # the query is the last
        _, slots, frequency = np.unique(terms[:, 0], return_inverse=True, return_counts=True)
        # As if there were 20 more documents, since a handful says little about what is rare.
        weights = (1 + np.log(terms[:, 1])) * np.log((self.count + 20) / frequency[slots])
        weights /= np.sqrt(np.bincount(owners, weights**2))[owners]
        asked = np.bincount(slots, weights * (owners == self.count))
        return np.bincount(owners, weights * asked[slots], self.count + 1)[:-1].astype(np.float64)


class Matches:
    """Where a query's terms occur. It can then be scored by any subset of those terms."""

    def __init__(
        self,
        among: Documents,
        terms: NDArray[np.uint32],
        documents: NDArray[np.intp],
        slots: NDArray[np.intp],
        counts: NDArray[np.uint32],
    ) -> None:
        self.terms, self._count = terms, among.count
        self._documents, self._slots = documents, slots
        self.frequency = np.bincount(slots, minlength=len(terms))
        self.rarity = np.log1p((among.count - self.frequency + 0.5) / (self.frequency + 0.5))
        relative_length = among.lengths[documents] * among.count / max(among.lengths.sum(), 1)
        self._strength = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative_length))

    def weights(self, query: Terms) -> NDArray[np.float64]:
        """Each searched term's weight in a query. Repeating a word counts for less and less."""
        weights = np.zeros(len(self.terms))
        weights[np.searchsorted(self.terms, query[:, 0])] = 1 + np.log(query[:, 1])
        return weights

    def bm25(self, query: Terms, rarity: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
        """`rarity` may come from the same search in a larger collection."""
        weights = self.weights(query) * (self.rarity if rarity is None else rarity)
        return self._total(weights[self._slots] * self._strength)

    def shares(self, query: Terms) -> NDArray[np.float64]:
        """Each term is worth one, shared among the documents that have it."""
        return self._total(((self.weights(query) > 0) / np.maximum(self.frequency, 1))[self._slots])

    def _total(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(self._documents, values, self._count).astype(np.float64)
