"""Results kept on disk under keys that name their content, so that none is ever stale."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from ml.errors import AnalysisError

Compute = Callable[[list[str]], Iterable[bytes]]

_BATCH = 500
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Cache:
    """One SQLite file. Several processes may share it, and it may be deleted between calls."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self, kind: str, keys: Sequence[str], compute: Compute) -> list[bytes]:
        """Each key's value. Those not yet known are computed in one call, and kept as they come."""
        try:
            try:
                return self._get(kind, keys, compute)
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorname not in _DAMAGED:
                    raise
                self._path.unlink(missing_ok=True)
                return self._get(kind, keys, compute)
        except sqlite3.DatabaseError as error:
            raise AnalysisError(f"cannot use the cache {self._path}: {error}") from None

    def _get(self, kind: str, keys: Sequence[str], compute: Compute) -> list[bytes]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=60)) as database:
            database.execute("pragma synchronous = normal")
            database.execute("create table if not exists entries (key text primary key, value)")
            known: dict[str, bytes] = {}
            for start in range(0, len(keys), _BATCH):
                batch = [f"{kind} {key}" for key in keys[start : start + _BATCH]]
                query = f"select * from entries where key in ({','.join('?' * len(batch))})"
                known.update(database.execute(query, batch))
            if missing := [key for key in dict.fromkeys(keys) if f"{kind} {key}" not in known]:
                computed = zip((f"{kind} {key}" for key in missing), compute(missing), strict=True)
                while entries := list(islice(computed, _BATCH)):
                    with database:
                        database.executemany("replace into entries values (?, ?)", entries)
                    known.update(entries)
        return [known[f"{kind} {key}"] for key in keys]
