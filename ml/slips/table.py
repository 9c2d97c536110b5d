"""Described sites, with their words spelled in tokens, cut into batches for the slip head."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.arrays import spans, starts_of
from ml.neural.base import BaseModel, Tokens
from ml.slips.facts import Described
from ml.slips.stream import hashed

LEARNED_WORDS = 4096  # slots; the frequent words of a language take them over

_WORD_TOKENS = 4


class Vocabulary(dict[bytes, int]):
    """Numbers words as they come."""

    def __missing__(self, word: bytes) -> int:
        self[word] = len(self)
        return self[word]

    def spelled(self, base: BaseModel) -> "Spelling":
        texts = [word[:40].decode(errors="replace") for word in self]
        return Spelling(
            base.tokenize(texts, _WORD_TOKENS), (hashed(self) % LEARNED_WORDS).astype(np.int32)
        )


@dataclass(frozen=True)
class Spelling:
    tokens: Tokens
    slots: NDArray[np.int32]


class SiteTable:
    def __init__(self, sites: Described, spelling: Spelling) -> None:
        self.sites, self.spelling = sites, spelling
        self.firsts = starts_of(sites.counts)  # each site's written option

    def options(self, chosen: NDArray[np.int64]) -> NDArray[np.int64]:
        return spans(self.firsts[chosen], self.sites.counts[chosen])

    def batch(self, chosen: NDArray[np.int64]) -> tuple[Described, Spelling]:
        """These sites, with a vocabulary of their own."""
        sites, options, tokens = self.sites, self.options(chosen), self.spelling.tokens
        context, words = sites.context[chosen], sites.words[options]
        distinct, numbers = np.unique(np.append(context, words), return_inverse=True)
        return (
            Described(
                choices=sites.choices[chosen],
                context=numbers[: context.size].reshape(context.shape),
                counts=sites.counts[chosen],
                words=numbers[context.size :].reshape(words.shape),
                facts=sites.facts[options],
            ),
            Spelling(tokens.take(distinct), self.spelling.slots[distinct]),
        )
