"""The receiver's process: the web app, the sweep and, with no broker, workers beside them."""

import signal
import socket
import threading

import structlog
import uvicorn

from bot.errors import SettingsError
from bot.github.app import app_auth
from bot.hints import Lane
from bot.logs import start_logging
from bot.queue import Queue
from bot.settings import Settings
from bot.store.database import connect, migrate
from bot.store.jobs import Jobs
from bot.sweep import sweep
from bot.webhook import create_app
from worker.process import require_models, running, worker_threads

log = structlog.get_logger()


def run_server(settings: Settings, host: str, port: int) -> None:
    start_logging()
    engine = connect(settings)
    migrate(engine)
    jobs, queue, stop = Jobs(engine), Queue(settings), threading.Event()
    threads = [threading.Thread(target=sweep, args=(settings, jobs, queue, stop))]
    if missing := settings.missing_credentials():
        log.warning(f"Webhooks are refused until you set {', '.join(missing)}: see docs/setup.md")
    elif not settings.broker_url:
        app_auth(settings)
        require_models(settings)
        threads += worker_threads(settings, dict.fromkeys(Lane, 1), stop)

    app = create_app(settings, jobs, queue)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SettingsError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    # uvicorn raises the signal again once it has stopped, and the worker must still be ended.
    signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    with running(threads, stop):
        log.info(f"Listening on http://{host}:{port}/webhook")
        server.run([listener])
