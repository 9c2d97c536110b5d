"""The Celery queue. It carries delivery ids and may lose them: the sweep sends them again."""

import threading
import time
import uuid
from pathlib import Path
from typing import Any

import structlog
from celery import Celery
from kombu.exceptions import OperationalError
from kombu.transport import filesystem
from kombu.utils.json import dumps
from sqlalchemy.exc import SQLAlchemyError

from bot.settings import Settings
from bot.store.deliveries import Deliveries

TASK = "riskline.handle_delivery"

_QUEUE = "riskline"
_TIME_LIMIT = 1800  # seconds; a job may have to clone and index a large repository
_SWEEP_SECONDS = 2

log = structlog.get_logger()


class _FolderChannel(filesystem.Channel):
    def _put(self, queue: str, payload: object, **kwargs: object) -> None:  # type: ignore[override]
        # kombu writes in place and reads without a lock, so a worker could take an empty file.
        scratch = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4()}")
        scratch.write_text(dumps(payload))
        scratch.rename(scratch.with_suffix(f".{queue}.msg"))


class FolderTransport(filesystem.Transport):
    """The embedded broker."""

    Channel = _FolderChannel


def celery_app(settings: Settings) -> Celery:
    broker: dict[str, Any]
    if settings.broker_url:
        broker = {
            "broker_url": settings.broker_url.get_secret_value(),
            # Without these a publish can hang for longer than GitHub waits for an answer.
            "broker_transport_options": {
                "socket_timeout": 2,
                "socket_connect_timeout": 2,
                "max_retries": 0,
            },
            "worker_prefetch_multiplier": 1,
        }
    else:
        messages = str(settings.folder("queue", "messages"))
        broker = {
            "broker_url": "localhost",  # unused, but kombu warns of a broker with no host
            "broker_transport": f"{__name__}:FolderTransport",
            "broker_transport_options": {
                "data_folder_in": messages,
                "data_folder_out": messages,
                "control_folder": str(settings.folder("queue", "control")),
                "polling_interval": 0.05,
            },
            # No limit: with one, a polling worker idles for 2 s after each acknowledgement.
            "worker_prefetch_multiplier": 0,
        }
    app = Celery("riskline", set_as_current=False)
    app.conf.update(
        **broker,
        broker_connection_max_retries=None,
        task_default_queue=_QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        task_time_limit=_TIME_LIMIT,
        worker_enable_remote_control=False,
        worker_pool_start_method="spawn",  # CUDA does not survive a fork
        worker_proc_alive_timeout=300,  # a process loads the models as it starts
    )
    return app


class Queue:
    def __init__(self, settings: Settings) -> None:
        self._app = celery_app(settings)

    def send(self, guid: str) -> bool:
        try:
            self._app.send_task(TASK, [guid])
        except (OperationalError, OSError) as error:
            log.warning("the broker is away; the sweep will retry", delivery=guid, error=str(error))
            return False
        return True


def sweep(deliveries: Deliveries, queue: Queue, stop: threading.Event) -> None:
    """Until stopped, send whatever is due: retries, lost messages and the jobs of dead workers."""
    while not stop.wait(_SWEEP_SECONDS):
        try:
            all(map(queue.send, deliveries.take_due()))
        except SQLAlchemyError as error:
            log.warning("the sweep cannot reach the database", error=type(error).__name__)
