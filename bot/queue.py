"""The Celery queue. A message only wakes a worker, which takes its job from the database."""

import time
import uuid
from pathlib import Path
from typing import Any

import structlog
from celery import Celery
from kombu.exceptions import OperationalError
from kombu.transport import filesystem
from kombu.utils.json import dumps
from redis import RedisError

from bot.hints import Lane
from bot.settings import Settings

TASK = "riskline.run_next_job"
MOST_UNREAD = 8  # messages in a lane; they would pile up while no worker takes them

_AWAY = (OperationalError, RedisError, OSError)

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
            "worker_disable_prefetch": True,  # a busy worker leaves the message to an idle one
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
        task_default_queue=Lane.FAST.queue,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_pool_start_method="spawn",  # CUDA does not survive a fork
        worker_proc_alive_timeout=300,  # a process loads the models as it starts
    )
    return app


class Queue:
    def __init__(self, settings: Settings) -> None:
        self._app = celery_app(settings)

    def is_reachable(self) -> bool:
        try:
            with self._app.producer_or_acquire() as producer:
                producer.channel.queue_declare(Lane.FAST.queue)
        except _AWAY:
            return False
        return True

    def wake(self, lane: Lane, count: int = 1) -> None:
        """So many workers. One that finishes a job wakes the next, so a backlog needs no more."""
        try:
            with self._app.producer_or_acquire() as producer:
                unread = producer.channel.queue_declare(lane.queue).message_count
                for _ in range(min(count, MOST_UNREAD - unread)):
                    self._app.send_task(TASK, [lane], queue=lane.queue, producer=producer)
        except _AWAY as error:
            log.warning("the broker is away, so workers will poll", error=str(error))
