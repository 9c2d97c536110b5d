"""Knowing lines again by their text alone, after a move, a rebase, a rename or a new indent."""

import hashlib
from collections.abc import Iterable, Sequence

_TELLING = 20  # characters; a line like `else:` or `return` says nothing about which finding it is
_LONG, _SHORT = 10, 6  # digits in the mark of a telling line, and of another


def _mark(line: str) -> str:
    text = "".join(line.split())
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return digest[: _LONG if len(text) >= _TELLING else _SHORT]


def fingerprint(lines: Iterable[str]) -> str:
    """A mark for each line that is not blank, in order."""
    return ".".join(_mark(line) for line in lines if line.strip())


def are_alike(one: str, other: str) -> bool:
    """A range grows and shrinks with its scores, so one telling line in common is enough."""
    shared = set(one.split(".")) & set(other.split("."))
    return one == other or any(len(mark) == _LONG for mark in shared)


def find(wanted: str, lines: Sequence[str], near: int) -> range | None:
    """Where those very lines stand together, from 1. Of several places, the nearest."""
    marks = wanted.split(".")
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    present = [_mark(lines[number - 1]) for number in numbers]
    places = (
        range(numbers[at], numbers[at + len(marks) - 1] + 1)
        for at in range(len(present))
        if present[at : at + len(marks)] == marks
    )
    return min(places, key=lambda place: abs(place.start - near), default=None)
