"""Starting Celery workers, one for each lane, and keeping them running."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress

import structlog

from bot.hints import Lane
from bot.logs import start_logging
from bot.queue import celery_app
from bot.settings import Settings
from ml.cores import cores, limit_threads
from ml.processes import end_with_parent
from worker import tasks
from worker.caches import keep_tidy

_SPAWN = multiprocessing.get_context("spawn")
_RESTART_SECONDS = 2
_SLOW_KILOBYTES = 450_000
_SLOW_DRAIN_SECONDS = 20  # indexing can take many minutes, and resumes where it stopped

log = structlog.get_logger()


def require_models(settings: Settings) -> None:
    """In a process of its own, so that the caller stays small. Raises ModelError."""
    log.info("Checking the models; the first run downloads the base model")
    with ProcessPoolExecutor(1, _SPAWN) as pool:
        pool.submit(tasks.check_models, settings).result()


def worker_threads(
    settings: Settings, processes: Mapping[Lane, int], stop: threading.Event
) -> list[threading.Thread]:
    """Threads that keep so many processes on each lane. Once stopped, running jobs finish."""
    return [threading.Thread(target=keep_tidy, args=(settings, stop))] + [
        threading.Thread(target=_keep_running, args=(settings, lane, count, stop))
        for lane, count in processes.items()
    ]


@contextmanager
def running(threads: Iterable[threading.Thread], stop: threading.Event) -> Iterator[None]:
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def _keep_running(settings: Settings, lane: Lane, count: int, stop: threading.Event) -> None:
    while not stop.is_set():
        process = _SPAWN.Process(target=_run_celery, args=(settings, lane, count))
        process.start()
        assert process.pid
        while process.is_alive() and not stop.wait(0.5):
            pass
        process.terminate()
        process.join(_SLOW_DRAIN_SECONDS if lane is Lane.SLOW else None)
        with suppress(ProcessLookupError):  # its own group, with any git that it left behind
            os.killpg(process.pid, signal.SIGKILL)
        process.join()
        if not stop.wait(_RESTART_SECONDS):
            log.error("a worker ended, and is being started again", status=process.exitcode)


def _run_celery(settings: Settings, lane: Lane, count: int) -> None:
    os.setsid()  # so that Ctrl-C reaches the parent alone, which then ends this one in order
    end_with_parent(signal.SIGTERM)
    start_logging()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Celery announces its shutdown there, as no log
    if lane is Lane.SLOW:
        os.nice(10)
    limit_threads(cores() // count)  # more would only contend
    os.environ[tasks.LANE_VARIABLE] = lane
    app = celery_app(settings)
    app.conf.update(imports=[tasks.__name__], worker_redirect_stdouts=False)
    if lane is Lane.SLOW:  # after a calibration or a large index, give the memory back
        app.conf.worker_max_memory_per_child = _SLOW_KILOBYTES
    app.set_current()
    app.Worker(
        concurrency=count,
        queues=[lane.queue],
        loglevel="WARNING",
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()
