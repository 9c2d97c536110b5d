"""The mirrors and indexes in one home: who is using which, and which must go."""

import fcntl
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import structlog
from sqlalchemy import Engine, select
from sqlalchemy.exc import SQLAlchemyError

from bot.errors import SettingsError
from bot.settings import Settings
from bot.store import rows, tables
from bot.store.database import connect

_TIDY_SECONDS = 30
_LEAST_FREE_BYTES = 16 * 2**20

log = structlog.get_logger()


def _lock_file(settings: Settings, name: str) -> Path:
    """Its time is when a job last took the folder, or let go of it."""
    return settings.folder("locks") / name


@contextmanager
def using(settings: Settings, repository_id: int) -> Iterator[Path]:
    """A repository's folder, which is not removed meanwhile. Named by id, to outlast a rename."""
    with _lock_file(settings, str(repository_id)).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        try:
            yield settings.folder("repositories", str(repository_id))
        finally:
            os.utime(lock.fileno())


def is_disk_full(settings: Settings) -> bool:
    """Asked of the disk itself: on a full one, git's own complaint cannot be written either."""
    with suppress(OSError):
        return shutil.disk_usage(settings.home).free < _LEAST_FREE_BYTES
    return False


def keep_tidy(settings: Settings, stop: threading.Event) -> None:
    """Beside every worker, as each machine has its own copies."""
    caches = Caches(settings, connect(settings))
    while not stop.is_set():
        try:
            caches.tidy()
        except (SQLAlchemyError, OSError, SettingsError) as error:
            log.warning("the caches could not be tidied", error=type(error).__name__)
        stop.wait(_TIDY_SECONDS)


class _Measured(NamedTuple):
    last_use: float
    size: int  # bytes
    is_final: bool  # no job had the folder, so the size holds until its next use


class Caches:
    """A disk may hold thousands, so only those that have been used since are measured again."""

    def __init__(self, settings: Settings, database: Engine) -> None:
        self._settings, self._database = settings, database
        self._measured: dict[Path, _Measured] = {}

    def tidy(self) -> None:
        """Remove what is no longer installed, then the least recently used while over the quota."""
        folders = list(self._settings.folder("repositories").iterdir())
        installed = set(map(str, rows.values(self._database, select(tables.Repository.id))))
        self._measured = measured = {folder: self._measure(folder) for folder in folders}
        excess = sum(m.size for m in measured.values()) - self._settings.cache_quota_gb * 1e9
        for folder in sorted(folders, key=lambda f: (f.name in installed, measured[f].last_use)):
            if (folder.name not in installed or excess > 0) and self._remove(folder):
                why = "over the quota" if folder.name in installed else "uninstalled"
                log.info("a cache was removed", repository_id=folder.name, why=why)
                excess -= measured[folder].size

    def _measure(self, folder: Path) -> _Measured:
        lock, known = _lock_file(self._settings, folder.name), self._measured.get(folder)
        last_use = lock.stat().st_mtime if lock.exists() else 0
        if known and known.is_final and known.last_use == last_use:
            return known
        with _if_unused(lock) as is_unused:
            pass  # no job is to wait for the walk
        return _Measured(last_use, _size(folder), is_unused)

    def _remove(self, folder: Path) -> bool:
        """False while a job is using it."""
        with _if_unused(_lock_file(self._settings, folder.name)) as is_unused:
            if is_unused:
                shutil.rmtree(folder, ignore_errors=True)
        return is_unused


@contextmanager
def _if_unused(lock_file: Path) -> Iterator[bool]:
    """Whether no job has the folder. If so, none gets it meanwhile."""
    with lock_file.open("a") as lock:
        is_unused = False
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_unused = True
        yield is_unused


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # git is at work
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
