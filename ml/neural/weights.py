"""Trained weights on disk: a safetensors file beside its card."""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ml.errors import ModelError
from ml.files import replacing
from ml.neural.base import BaseModel
from ml.neural.cards import Card, loading

_mapped = lru_cache(maxsize=1)(load_file)  # once, for both models


def base_tensors(base: BaseModel) -> dict[str, Tensor]:
    with loading(f"the base model {base.name}"):
        return _mapped(base.file("model.safetensors"))


def token_table(base: BaseModel) -> Tensor:
    for name, tensor in base_tensors(base).items():
        if name.endswith(("tok_embeddings.weight", "word_embeddings.weight")):
            return tensor
    raise ModelError(f"the base model {base.name} has no token embeddings of a known kind")


def _fingerprint(table: Tensor) -> str:
    return hashlib.sha256(table[::101].float().numpy().tobytes()).hexdigest()[:16]


def save_model(
    folder: Path, name: str, model: nn.Module, base: BaseModel, features: Sequence[str], card: Card
) -> None:
    with replacing(folder / f"{name}.safetensors") as scratch:
        save_file({key: value.contiguous() for key, value in model.state_dict().items()}, scratch)
        scratch.chmod(0o644)
    identity = {"base": base.name, "base_fingerprint": _fingerprint(token_table(base))}
    with replacing(folder / f"{name}.json") as scratch:
        scratch.write_text(json.dumps({**identity, **card, "features": features}, indent=1) + "\n")


def trained_table(card: Card, base: BaseModel) -> Tensor:
    """The base model's token table, which must be the one that the weights were trained with."""
    table = token_table(base)
    if _fingerprint(table) != card["base_fingerprint"]:
        raise ModelError(
            f"the weights were trained with {card['base']}, and {base.name} is not that model"
        )
    return table


def restore(model: nn.Module, folder: Path, name: str) -> None:
    """Every parameter must be in the file: none is left at its random start."""
    model.load_state_dict(load_file(folder / f"{name}.safetensors"), strict=True)
    model.eval()
