"""Tokenising code a word at a time, so that a word which recurs is looked up and not redone.

A byte-level BPE never merges across its own first split of a text. For plain ASCII that split is
simple, and making it here is several times quicker. A test checks that the two agree.
"""

import re
from collections.abc import Sequence
from itertools import chain, filterfalse

from tokenizers import Tokenizer, normalizers, pre_tokenizers

_split = re.compile(r" ?[A-Za-z]+|'(?:[stmd]|re|ve|ll)| ?[^ A-Za-z0-9]+| ?[0-9]+| ").findall
_MOST_KNOWN = 100_000


class Pieces:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, first = tokenizer, tokenizer.pre_tokenizer
        self._is_byte_level = (
            isinstance(first, pre_tokenizers.ByteLevel)
            and first.use_regex
            and not first.add_prefix_space
            and isinstance(tokenizer.normalizer, normalizers.NFC | None)
        )
        # Tokens such as [MASK] are found before that split. Whatever might hold one is kept whole.
        added = {token.content[:2] for token in tokenizer.get_added_tokens_decoder().values()}
        self._is_odd = re.compile("|".join(["[^ -~]", "  ", *map(re.escape, added)])).search
        self._known: dict[str, list[int]] = {}

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Without special tokens."""
        pieces = [_split(t) if self._is_byte_level and not self._is_odd(t) else [t] for t in texts]
        if len(self._known) > _MOST_KNOWN:
            self._known = {}
        known = self._known
        new = list(set(filterfalse(known.__contains__, chain.from_iterable(pieces))))
        encoded = self._tokenizer.encode_batch_fast(new, add_special_tokens=False)
        known.update(zip(new, (encoding.ids for encoding in encoded), strict=True))
        return [list(chain.from_iterable(map(known.__getitem__, own))) for own in pieces]
