"""Sharing work among processes."""

import atexit
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from ml.cores import cores, limit_threads
from ml.errors import AnalysisError
from ml.progress import Progress

T = TypeVar("T")
Item = TypeVar("Item")

KILLED = "a helper process has died, perhaps for lack of memory"

_AHEAD = 6  # items for each process; this bounds the memory of results that wait

_work: Callable[[Any], Any]  # of a forked process


def can_fork() -> bool:
    """torch's threads do not survive a fork; nor, except on Linux, do the system's libraries."""
    return sys.platform == "linux" and "torch" not in sys.modules


def in_processes(
    tasks: Mapping[str, Callable[[], T]], label: str, processes: int, progress: Progress
) -> dict[str, T]:
    """Each named task's result. The first failure ends the work, and says whose it was."""
    threads = cores() // max(min(processes, len(tasks)), 1)
    with _pool(processes, "spawn", limit_threads, threads) as pool:
        names = {pool.submit(task): name for name, task in tasks.items()}
        for future in progress(as_completed(names), label, len(names)):
            try:
                future.result()
            except AnalysisError as error:
                raise AnalysisError(f"{names[future]}: {error}") from error
        return {name: future.result() for future, name in names.items()}


@contextmanager
def mapped(work: Callable[[Item], T], items: Iterable[Item], helpers: int) -> Iterator[Iterator[T]]:
    """Like `map`, but so many forked helpers start on it at once, and keep ahead of the caller.

    Each has its own copy of all that this process holds, and takes its items in order.
    """
    waiting = iter(items)
    if not (first := list(islice(waiting, _AHEAD * helpers * can_fork()))):
        yield map(work, waiting)
        return
    with _pool(min(helpers, len(first)), "fork", _become_helper, work) as pool:
        started = deque(pool.submit(_help, item) for item in first)

        def results() -> Iterator[T]:
            while started:
                result = started.popleft().result()
                started.extend(pool.submit(_help, item) for item in islice(waiting, 1))
                yield result

        yield results()


@contextmanager
def _pool(
    processes: int, method: str, start: Callable[[Any], None], argument: object
) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context(method), start, (argument,))
    atexit.register(_kill_children)
    try:
        yield pool
    except BrokenProcessPool:
        raise AnalysisError(KILLED) from None
    finally:
        pool.shutdown(cancel_futures=True)
        atexit.unregister(_kill_children)


def _kill_children() -> None:
    """A second Ctrl-C cuts a pool's shutdown short, and Python would wait for it for ever."""
    for child in multiprocessing.active_children():
        child.kill()


def _become_helper(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    limit_threads(1)
    os.nice(5)  # all results pass through one model, which should never wait for a core
    follow_parent()


def _help(item: object) -> Any:
    return _work(item)


def follow_parent() -> None:
    """For a helper, which has nothing to finish. Ctrl-C is left to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent(signal.SIGKILL)


def end_with_parent(ending: signal.Signals) -> None:
    """Even with one that is killed."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os.kill(os.getpid(), ending)

    threading.Thread(target=watch, daemon=True).start()
