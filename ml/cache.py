"""Results kept on disk under keys that name their content, so that none is ever stale."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from ml.errors import AnalysisError

Compute = Callable[[list[str]], Iterable[bytes]]

_TABLE = "entries (key text primary key, value, checksum)"
_BATCH = 500
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")  # the last, for a garbled schema


class Cache:
    """One SQLite file. Several processes may share it, and it may be deleted between calls."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self, kind: str, keys: Sequence[str], compute: Compute) -> list[bytes]:
        """Each key's value. Those not yet known are computed in one call, and kept as they come."""
        if not keys:
            return []
        try:
            try:
                return self._get(kind, keys, compute)
            except sqlite3.DatabaseError as error:
                if not error.sqlite_errorname.startswith(_DAMAGED):
                    raise
                self._path.unlink(missing_ok=True)
                return self._get(kind, keys, compute)
        except sqlite3.DatabaseError as error:
            raise AnalysisError(f"cannot use the cache {self._path}: {error}") from None

    def _get(self, kind: str, keys: Sequence[str], compute: Compute) -> list[bytes]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=60)) as database:
            database.text_factory = bytes  # damaged text need not be UTF-8
            database.execute("pragma synchronous = normal")
            database.execute(f"create table if not exists {_TABLE}")
            known: dict[bytes, bytes] = {}
            full = {key: f"{kind} {key}".encode() for key in keys}
            wanted = iter(full.values())
            while batch := [key.decode() for key in islice(wanted, _BATCH)]:
                query = f"select * from entries where key in ({','.join('?' * len(batch))})"
                known |= {
                    k: v for k, v, check in database.execute(query, batch) if _holds(k, v, check)
                }
            if missing := [key for key in full if full[key] not in known]:
                computed = zip(map(full.__getitem__, missing), compute(missing), strict=True)
                while entries := dict(islice(computed, _BATCH)):
                    rows = [(k.decode(), v, zlib.crc32(k + v)) for k, v in entries.items()]
                    with database:
                        database.executemany("replace into entries values (?, ?, ?)", rows)
                    known |= entries
        return [known[full[key]] for key in keys]


def _holds(key: object, value: object, checksum: object) -> bool:
    """SQLite notices damage to its own structure, but not to what it stores."""
    return (
        isinstance(key, bytes) and isinstance(value, bytes) and zlib.crc32(key + value) == checksum
    )
