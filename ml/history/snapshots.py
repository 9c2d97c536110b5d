"""History as of any commit: stored snapshots, and a replay from the nearest one."""

import time
from contextlib import closing, suppress
from pathlib import Path

from ml.git.commits import read_commits, with_diffs
from ml.git.repository import Repository
from ml.history.index import History
from ml.history.storage import load, save
from ml.progress import Progress, silent
from ml.syntax.languages import SOURCE_PATTERNS

_FORMAT = "history-3"  # a cache: change this with the layout or the rule, and it is rebuilt
_CLOSEST_SPACING = 25  # commits between the newest milestones
_CHECKPOINT_EVERY = 4000  # commits; an interrupted pass resumes at one
_WORTH_SAVING = 0.1  # seconds; a shorter replay is quicker to repeat
_OTHERS_KEPT = 4


def history_at(
    repository: Repository, commit: str, cache: Path, progress: Progress = silent
) -> History:
    """The history up to and including a commit. The repository must not be shallow."""
    folder = cache / _FORMAT
    stored = {path.name.split(".")[1]: path for path in folder.glob("*.*.npz")}
    history, missing = History(), []
    with closing(repository.ancestry(commit)) as ancestry:
        for sha in ancestry:
            if sha in stored and (snapshot := load(stored[sha])):
                history = snapshot
                break
            missing.append(sha)
    if not missing:
        return history

    end, is_first = len(history) + len(missing), not history
    kept = milestones(max([end, *map(_length_of, stored.values())]))
    saved_at = time.monotonic()
    changes = with_diffs(repository, read_commits(repository, missing[::-1]), SOURCE_PATTERNS)
    for change in progress(changes, "Reading history", len(missing)):
        history.apply(*change)
        is_due = len(history) in kept or len(history) % _CHECKPOINT_EVERY == 0
        is_last = len(history) == end
        if is_due or (is_last and (is_first or time.monotonic() - saved_at > _WORTH_SAVING)):
            save(history, folder / f"{len(history)}.{history.head}.npz")
            _prune(folder, kept)
            saved_at = time.monotonic()
    return history


def milestones(length: int) -> set[int]:
    """The lengths of history to keep: close together at the tip, where pull requests branch.

    Reaching a commit that is so far behind the tip replays at most four times as many.
    """
    spacings = (_CLOSEST_SPACING * 4**power for power in range(12))
    return {(length // spacing - back) * spacing for spacing in spacings for back in (0, 1)}


def _length_of(path: Path) -> int:
    return int(path.name.partition(".")[0])


def _prune(folder: Path, kept: set[int]) -> None:
    others = [path for path in folder.glob("*.*.npz") if _length_of(path) not in kept]
    with suppress(FileNotFoundError):  # another process is pruning too
        for path in sorted(others, key=lambda path: path.stat().st_mtime)[:-_OTHERS_KEPT]:
            path.unlink()
