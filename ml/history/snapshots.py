"""History as of any commit: stored snapshots, and a replay from the nearest one."""

import json
import zipfile
from array import array
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from ml.files import replacing
from ml.git.commits import read_commits, with_diffs
from ml.git.repository import Repository
from ml.history.index import Fix, History
from ml.progress import Progress, silent
from ml.syntax.languages import SOURCE_PATTERNS

_FORMAT = "history-2"  # a cache: change this with the layout or the rule, and it is rebuilt
_TABLES = (
    *("commits", "hunks", "blames", "origins", "file_commits", "folder_commits"),
    *("words", "corrections", "correction_words"),
)
_MILESTONE_EVERY = 2000  # commits; these snapshots stay, and an interrupted pass resumes at one
_RECENT_KEPT = 8


def history_at(
    repository: Repository, commit: str, cache: Path, progress: Progress = silent
) -> History:
    """The history up to and including a commit. The repository must not be shallow."""
    folder = cache / _FORMAT
    stored = {path.name.partition(".")[0]: path for path in folder.glob("*.npz")}
    history, missing = History(), []
    with closing(repository.ancestry(commit)) as ancestry:
        for sha in ancestry:
            if sha in stored and (snapshot := _load(stored[sha])):
                history = snapshot
                break
            missing.append(sha)
    if not missing:
        return history

    changes = with_diffs(repository, read_commits(repository, missing[::-1]), SOURCE_PATTERNS)
    for change in progress(changes, "Reading history", len(missing)):
        history.apply(*change)
        if len(history) % _MILESTONE_EVERY == 0:
            _save(history, folder / f"{history.head}.milestone.npz")
    _save(history, folder / f"{history.head}.recent.npz")
    with suppress(FileNotFoundError):  # another process is pruning too
        recent = sorted(folder.glob("*.recent.npz"), key=lambda path: path.stat().st_mtime)
        for path in recent[:-_RECENT_KEPT]:
            path.unlink()
    return history


def _save(history: History, path: Path) -> None:
    tables = {name: getattr(history, name) for name in _TABLES}
    about = {
        "head": history.head,
        "fixes": [[number, *fix] for number, fix in history.fixes.items()],
        "lengths": {
            name: {key: len(values) for key, values in table.items()}
            for name, table in tables.items()
        },
    }
    values = b"".join(values for table in tables.values() for values in table.values())
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(
            file,
            about=np.frombuffer(json.dumps(about).encode(), np.uint8),
            values=np.frombuffer(values, np.int64),
            text=np.frombuffer(bytes(history.correction_text), np.uint8),
        )


def _load(path: Path) -> History | None:
    """None for a snapshot that is damaged, or was pruned a moment ago."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            about = json.loads(stored["about"].tobytes())
            values = array("q", stored["values"].tobytes())
            text = bytearray(stored["text"].tobytes())
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        path.unlink(missing_ok=True)
        return None
    fixes = {number: Fix(*fields) for number, *fields in about["fixes"]}
    history, start = History(about["head"], fixes=fixes, correction_text=text), 0
    for name, lengths in about["lengths"].items():
        for key, length in lengths.items():
            getattr(history, name)[key] = values[start : start + length]
            start += length
    return history
