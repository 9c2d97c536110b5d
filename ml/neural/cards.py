"""The card beside a model's weights, which says what they are. Reading it needs no torch."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from ml.errors import ModelError
from ml.neural.base import BaseModel

SHIPPED = Path(__file__).parents[1] / "weights"

Card = dict[str, Any]


@contextmanager
def loading(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"cannot load {what}: {error}") from error


def open_card(
    folder: Path, name: str, base_name: str | None, features: Sequence[str]
) -> tuple[Card, BaseModel]:
    """A model's card, and the base model to use with it."""
    card = json.loads((folder / f"{name}.json").read_text())
    if card["features"] != list(features):
        raise ModelError(f"{folder / name} was trained on other features: train it again")
    return card, BaseModel(base_name or card["base"])
