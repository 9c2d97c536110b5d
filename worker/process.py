"""Starting the Celery worker: on its own, or beside the receiver."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

import structlog

from bot.logs import start_logging
from bot.queue import celery_app
from bot.settings import Settings
from worker import tasks

_SPAWN = multiprocessing.get_context("spawn")
_RESTART_SECONDS = 2

log = structlog.get_logger()


def require_models(settings: Settings) -> None:
    """In a process of its own, so that the caller stays small. Raises ModelError."""
    log.info("Checking the models; the first run downloads the base model")
    with ProcessPoolExecutor(1, _SPAWN) as pool:
        pool.submit(tasks.check_models, settings).result()


def run_worker(settings: Settings, concurrency: int) -> int:
    """Until SIGTERM, which lets running jobs finish. Gives the exit status."""
    # The processes share the cores; more threads than that would only contend.
    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // concurrency, 1)))
    app = celery_app(settings)
    app.conf.update(imports=[tasks.__name__], worker_redirect_stdouts=False)
    app.set_current()
    worker = app.Worker(
        concurrency=concurrency,
        loglevel="WARNING",
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def keep_worker_running(settings: Settings, stop: threading.Event) -> None:
    while not stop.is_set():
        process = _SPAWN.Process(target=_run_beside_parent, args=(settings,))
        process.start()
        while process.is_alive() and not stop.wait(0.5):
            pass
        process.terminate()
        process.join()
        if not stop.wait(_RESTART_SECONDS):
            log.error("the worker ended, and is being started again", status=process.exitcode)


def _run_beside_parent(settings: Settings) -> None:
    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    os.setsid()  # so that Ctrl-C reaches the parent alone, which then ends this one in order
    threading.Thread(target=end_with_parent, daemon=True).start()
    start_logging()
    run_worker(settings, concurrency=1)
