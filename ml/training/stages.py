"""Slow preparation, done for one repository at a time and kept, so that a rerun resumes."""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from ml.files import replacing
from ml.processes import in_processes
from ml.progress import Progress
from ml.training.settings import TrainingRun


def stage_folder(work: Path, stage: str, *settings: object) -> Path:
    """A folder for results that hold only under these settings."""
    return work / f"{stage}-{hashlib.sha256(repr(settings).encode()).hexdigest()[:10]}"


def run_stage(
    folder: Path,
    tasks: Mapping[str, Callable[[Path], None]],
    label: str,
    processes: int,
    progress: Progress,
) -> dict[str, Path]:
    """Have each task write its file, unless that is already there."""
    paths = {name: folder / name.replace("/", "+") for name in tasks}
    missing = {n: partial(_write, tasks[n], path) for n, path in paths.items() if not path.exists()}
    in_processes(missing, label, processes, progress)
    return paths


def mine_each(
    run: TrainingRun,
    stage: str,
    settings: tuple[object, ...],
    mine: Callable[[str, Path], None],
    progress: Progress,
) -> dict[str, Path]:
    """A file for each repository of the corpus, written by `mine`."""
    folder = stage_folder(run.work, stage, run.base, run.seed, *settings)
    files = {n: f"{n}.{'validation' if held else 'train'}" for n, held in run.corpus.items()}
    tasks = {file: partial(mine, name) for name, file in files.items()}
    paths = run_stage(folder, tasks, f"Mining {stage}", run.processes, progress)
    return {name: paths[file] for name, file in files.items()}


def _write(task: Callable[[Path], None], path: Path) -> None:
    with replacing(path) as scratch:
        task(scratch)
