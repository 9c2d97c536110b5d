"""Work on many repositories at once, one to a process."""

import multiprocessing
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import TypeVar

from ml.errors import AnalysisError
from ml.progress import Progress

T = TypeVar("T")


def in_processes(
    tasks: Mapping[str, Callable[[], T]], label: str, processes: int, progress: Progress
) -> dict[str, T]:
    """Each named task's result. The first failure ends the work, and says whose it was."""
    threads = max((os.cpu_count() or 1) // max(min(processes, len(tasks)), 1), 1)
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _share, (threads,))
    try:
        names = {pool.submit(task): name for name, task in tasks.items()}
        for future in progress(as_completed(names), label, len(names)):
            try:
                future.result()
            except AnalysisError as error:
                raise AnalysisError(f"{names[future]}: {error}") from error
        return {name: future.result() for future, name in names.items()}
    finally:
        pool.shutdown(cancel_futures=True)


def _share(threads: int) -> None:
    """Runs before a task is unpickled, and so before torch or numpy has read these."""
    for library in ("OMP", "OPENBLAS", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
