"""The pretrained base model: its tokeniser, token embeddings and frozen encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ml.arrays import spans, starts_of
from ml.errors import ModelError
from ml.neural.pieces import Pieces

DEFAULT_BASE = "ibm-granite/granite-embedding-small-english-r2"
# The shipped weights fit this revision only.
_REVISIONS = {DEFAULT_BASE: "2ab6fa8ea2d674564defd37171ae19079b864b33"}


@dataclass(frozen=True)
class Tokens:
    """Texts laid end to end, with no padding."""

    ids: NDArray[np.int32]
    lengths: NDArray[np.int64]

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return starts_of(self.lengths)

    def take(self, texts: NDArray[np.int64] | list[int]) -> "Tokens":
        lengths = self.lengths[texts]
        return Tokens(self.ids[spans(self.starts[texts], lengths)], lengths)


class BaseModel:
    """Named by its id on huggingface.co, or by a folder that holds the same files."""

    def __init__(self, name: str = DEFAULT_BASE) -> None:
        self.name = name

    def file(self, name: str) -> Path:
        if Path(self.name).is_dir():
            if not (path := Path(self.name, name)).is_file():
                raise ModelError(f"the base model's folder {self.name} has no {name}")
            return path
        from huggingface_hub.constants import HF_HUB_CACHE

        # By the cache's documented layout, since the hub's client is slow to import.
        revision, folder = _REVISIONS.get(self.name), f"models--{self.name.replace('/', '--')}"
        if revision and (path := Path(HF_HUB_CACHE, folder, "snapshots", revision, name)).is_file():
            return path
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            # Asked first, because the downloader may call the hub even for a cached file.
            cached = try_to_load_from_cache(self.name, name, revision=revision)
            if isinstance(cached, str):
                return Path(cached)
            return Path(hf_hub_download(self.name, name, revision=revision))
        except Exception as error:  # the hub's client raises many unrelated kinds
            raise ModelError(
                f"cannot get the base model {self.name}: {error}\n"
                "Without access to huggingface.co, set RISKLINE_BASE_MODEL to a folder that "
                "holds its config.json, tokenizer.json and model.safetensors."
            ) from error

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return _read_tokenizer(self.file("tokenizer.json"))

    @cached_property
    def _pieces(self) -> Pieces:
        return Pieces(self.tokenizer)

    def tokenize(self, texts: Sequence[str], limit: int, *, special: bool = False) -> Tokens:
        """Each text alone, cut to `limit` tokens, and never empty."""
        spaced = [f" {text}" for text in texts]
        if special:
            whole = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(spaced)]
        else:
            whole = self._pieces.ids(spaced)
        # The closing special token stays, as the base model expects.
        ids = [t[: limit - special] + t[-1:] * special if t[limit:] else t or [0] for t in whole]
        lengths = np.fromiter(map(len, ids), np.int64, len(ids))
        return Tokens(np.fromiter(chain.from_iterable(ids), np.int32), lengths)


@lru_cache(maxsize=1)  # both models use the same
def _read_tokenizer(path: Path) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises nothing more specific
        raise ModelError(f"cannot read {path}: {error}") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
