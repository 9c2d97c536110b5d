"""A history as one file."""

import json
import zipfile
from array import array
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.files import replacing
from ml.history.index import Fix, History

_TABLES = (
    *("commits", "hunks", "blames", "origins", "file_commits", "folder_commits"),
    *("words", "corrections", "correction_words"),
)


def save(history: History, path: Path) -> None:
    tables = {name: getattr(history, name) for name in _TABLES}
    about = {
        "head": history.head,
        "fixes": [list(history.fixes), *zip(*history.fixes.values(), strict=True)],
        "keys": {name: list(table) for name, table in tables.items()},
        "lengths": {name: list(map(len, table.values())) for name, table in tables.items()},
    }
    arrays = {name: _narrowed(b"".join(table.values())) for name, table in tables.items()}
    arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
    arrays["text"] = np.frombuffer(bytes(history.correction_text), np.uint8)
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def _narrowed(joined: bytes) -> NDArray[Any]:
    values = np.frombuffer(joined, np.int64)
    largest = max(-int(values.min(initial=0)), int(values.max(initial=0)))
    return values.astype(np.min_scalar_type(-largest - 1))


def load(path: Path) -> History | None:
    """None for a file that is damaged, or was pruned a moment ago."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            about = json.loads(stored["about"].tobytes())
            text = bytearray(stored["text"].tobytes())
            tables = {
                name: _table(about["keys"][name], about["lengths"][name], stored[name])
                for name in _TABLES
            }
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        path.unlink(missing_ok=True)
        return None
    numbers, *columns = about["fixes"]
    fixes = dict(zip(numbers, map(Fix._make, zip(*columns, strict=True)), strict=True))
    return History(about["head"], fixes=fixes, correction_text=text, **tables)


def _table(keys: list[str], lengths: list[int], values: NDArray[Any]) -> dict[str, "array[int]"]:
    joined, table, start = values.astype(np.int64, copy=False).view(np.uint8).data, {}, 0
    for key, length in zip(keys, lengths, strict=True):
        table[key] = own = array("q")
        own.frombytes(joined[start : (start := start + 8 * length)])
    return table
