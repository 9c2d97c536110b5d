"""The mirrors and indexes in one home: who is using which, and which must go."""

import fcntl
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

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
    """Its time is that of the folder's last use."""
    return settings.folder("locks") / name


@contextmanager
def using(settings: Settings, repository_id: int) -> Iterator[Path]:
    """A repository's folder, which is not removed meanwhile. Named by id, to outlast a rename."""
    with _lock_file(settings, str(repository_id)).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield settings.folder("repositories", str(repository_id))


def is_disk_full(settings: Settings) -> bool:
    """Asked of the disk itself: on a full one, git's own complaint cannot be written either."""
    with suppress(OSError):
        return shutil.disk_usage(settings.home).free < _LEAST_FREE_BYTES
    return False


def keep_tidy(settings: Settings, stop: threading.Event) -> None:
    """Beside every worker, as each machine has its own copies."""
    database = connect(settings)
    while not stop.is_set():
        try:
            tidy(settings, database)
        except (SQLAlchemyError, OSError, SettingsError) as error:
            log.warning("the caches could not be tidied", error=type(error).__name__)
        stop.wait(_TIDY_SECONDS)


def tidy(settings: Settings, database: Engine) -> None:
    """Remove what is no longer installed, then the least recently used while over the quota."""
    folders = list(settings.folder("repositories").iterdir())
    installed = set(map(str, rows.values(database, select(tables.Repository.id))))
    sizes = {folder: _size(folder) for folder in folders}

    def last_use(folder: Path) -> float:
        lock = _lock_file(settings, folder.name)
        return lock.stat().st_mtime if lock.exists() else 0

    excess = sum(sizes.values()) - settings.cache_quota_gb * 1e9
    for folder in sorted(folders, key=lambda f: (f.name in installed, last_use(f))):
        if (folder.name not in installed or excess > 0) and _remove(settings, folder):
            why = "over the quota" if folder.name in installed else "uninstalled"
            log.info("a cache was removed", repository_id=folder.name, why=why)
            excess -= sizes[folder]


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # git is at work
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def _remove(settings: Settings, folder: Path) -> bool:
    """False while a job is using it."""
    with _lock_file(settings, folder.name).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        shutil.rmtree(folder, ignore_errors=True)
    return True
