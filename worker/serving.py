"""The three long-running processes: the receiver, the scheduler and the workers' supervisor."""

import gc
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import structlog
import uvicorn
from fastapi import FastAPI
from prometheus_client.registry import Collector
from sqlalchemy import Engine
from starlette.types import ASGIApp, Receive, Scope, Send

from bot import metrics
from bot.errors import SettingsError
from bot.github.app import app_auth
from bot.hints import Lane
from bot.logs import start_logging
from bot.monitoring import monitored_app
from bot.queue import Queue
from bot.settings import Settings, load_settings
from bot.store.database import connect, migrate
from bot.store.jobs import Jobs
from bot.sweep import sweep
from bot.web.dashboard import dashboard_app
from bot.web.setup import Invitation, setup_app
from bot.webhook import webhook_router
from worker.process import require_models, running, worker_threads

log = structlog.get_logger()


@dataclass
class _Front:
    """One server outlasts set-up, so that no request meets the old app or a closed connection."""

    app: ASGIApp = field(init=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, send)


def run_server(settings: Settings, host: str, port: int, *, schedules: bool) -> None:
    engine, listener, address = _start(settings), _listen(host, port), _address(host, port)
    if not settings.broker_url:
        require_models(settings)
    with ExitStack() as started:
        front = _Front()

        def open_with(settings: Settings) -> None:
            receiver = _receiver(settings, engine, address, schedules=schedules)
            front.app = started.enter_context(receiver)

        if settings.needs_setup:
            front.app = _setup(settings, Jobs(engine), address, lambda: open_with(load_settings()))
        else:
            open_with(settings)
        _serve(front, listener)


def run_scheduler(settings: Settings, host: str, port: int | None) -> None:
    jobs, stop = Jobs(_start(settings)), threading.Event()
    app_auth(settings)
    threads = [threading.Thread(target=sweep, args=(settings, jobs, Queue(settings), stop))]
    app = monitored_app(settings, jobs, threads, [metrics.Backlog(jobs)])
    log.info("Scheduling")
    _run(threads, stop, app, _listen(host, port) if port else None)


def run_workers(
    settings: Settings, processes: Mapping[Lane, int], host: str, port: int | None
) -> None:
    jobs, stop = Jobs(_start(settings)), threading.Event()
    app_auth(settings)
    require_models(settings)
    with metrics.from_children() as children:
        threads = worker_threads(settings, processes, stop)
        app = monitored_app(settings, jobs, threads, [children], list(processes))
        _run(threads, stop, app, _listen(host, port) if port else None)


def _start(settings: Settings) -> Engine:
    # uvicorn takes these over while it runs, and raises them again once it has stopped.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    start_logging()
    engine = connect(settings)
    migrate(engine)
    return engine


def _setup(settings: Settings, jobs: Jobs, address: str, finish: Callable[[], None]) -> FastAPI:
    app, invitation = monitored_app(settings, jobs, [], []), Invitation()
    app.include_router(webhook_router(settings, jobs, Queue(settings)))
    app.mount("/", setup_app(settings, invitation, finish))
    log.info(f"To create the GitHub App, open this one-time link: {invitation.link(address)}")
    return app


@contextmanager
def _receiver(
    settings: Settings, engine: Engine, address: str, *, schedules: bool
) -> Iterator[FastAPI]:
    """With the threads that work beside it. Leaving waits for running jobs to finish."""
    jobs, queue, stop = Jobs(engine), Queue(settings), threading.Event()
    if missing := settings.missing_credentials():
        log.warning(f"Webhooks are refused until you set {', '.join(missing)}: see docs/setup.md")
    with metrics.from_children() as children:
        threads: list[threading.Thread] = []
        collectors: list[Collector] = [metrics.WEBHOOKS, children]
        if schedules:
            threads.append(threading.Thread(target=sweep, args=(settings, jobs, queue, stop)))
            collectors.append(metrics.Backlog(jobs))
        if not (missing or settings.broker_url):
            app_auth(settings)
            threads += worker_threads(settings, dict.fromkeys(Lane, 1), stop)
        app = monitored_app(settings, jobs, threads, collectors)
        app.include_router(webhook_router(settings, jobs, queue))
        app.mount("/", dashboard_app(settings, engine))
        log.info(f"Listening on {address}/webhook")
        if settings.dashboard_password:
            log.info(f"The dashboard is at {address}/dashboard")
        # Collections are kept small, as each holds up any answer that is due.
        gc.freeze()
        gc.set_threshold(2000)
        with running(threads, stop):
            yield app


def _run(
    threads: Sequence[threading.Thread],
    stop: threading.Event,
    app: FastAPI,
    listener: socket.socket | None,
) -> None:
    """Until SIGTERM or Ctrl-C, and then until running jobs have finished."""
    with running(threads, stop):
        if listener:
            _serve(app, listener)
        else:
            stop.wait()


def _serve(app: ASGIApp, listener: socket.socket) -> None:
    # httptools is quicker than h11, but would take headers of any size from a stranger.
    config = uvicorn.Config(app, http="h11", log_config=None, access_log=False)
    uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SettingsError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _address(host: str, port: int) -> str:
    """Where a browser on this machine finds it."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
