"""How long work reports its progress without knowing who is watching."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Iterable[T], label: str, total: int) -> Iterable[T]:
        """Yield the items, showing how many have gone by."""


def silent(items: Iterable[T], label: str, total: int) -> Iterable[T]:
    return items
