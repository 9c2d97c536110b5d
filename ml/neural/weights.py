"""Trained weights on disk: a safetensors file, and a card in JSON that says what it holds."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ml.errors import ModelError
from ml.files import replacing
from ml.neural.base import BaseModel

SHIPPED = Path(__file__).parents[1] / "weights"

Card = dict[str, Any]


def base_tensors(base: BaseModel) -> dict[str, Tensor]:
    with loading(f"the base model {base.name}"):
        return load_file(base.file("model.safetensors"))


def token_table(base: BaseModel) -> Tensor:
    for name, tensor in base_tensors(base).items():
        if name.endswith(("tok_embeddings.weight", "word_embeddings.weight")):
            return tensor
    raise ModelError(f"the base model {base.name} has no token embeddings of a known kind")


def _fingerprint(table: Tensor) -> str:
    return hashlib.sha256(table[::101].float().numpy().tobytes()).hexdigest()[:16]


@contextmanager
def loading(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"cannot load {what}: {error}") from error


def save_model(
    folder: Path, name: str, model: nn.Module, base: BaseModel, features: Sequence[str], card: Card
) -> None:
    with replacing(folder / f"{name}.safetensors") as scratch:
        save_file({key: value.contiguous() for key, value in model.state_dict().items()}, scratch)
        scratch.chmod(0o644)
    identity = {"base": base.name, "base_fingerprint": _fingerprint(token_table(base))}
    with replacing(folder / f"{name}.json") as scratch:
        scratch.write_text(json.dumps({**identity, **card, "features": features}, indent=1) + "\n")


def open_card(
    folder: Path, name: str, base_name: str | None, features: Sequence[str]
) -> tuple[Card, BaseModel, Tensor]:
    """A model's card, and the base model and token table that it was trained with."""
    card = json.loads((folder / f"{name}.json").read_text())
    if card["features"] != list(features):
        raise ModelError(f"{folder / name} was trained on other features: train it again")
    base = BaseModel(base_name or card["base"])
    table = token_table(base)
    if _fingerprint(table) != card["base_fingerprint"]:
        raise ModelError(
            f"{name} was trained with {card['base']}, and {base.name} is not that model"
        )
    return card, base, table


def restore(model: nn.Module, folder: Path, name: str) -> None:
    """Every parameter must be in the file: none is left at its random start."""
    model.load_state_dict(load_file(folder / f"{name}.safetensors"), strict=True)
    model.eval()
