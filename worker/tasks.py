"""The Celery task. Only pool processes import torch; their parent never does."""

import gc
from functools import cache
from typing import TYPE_CHECKING

from celery import shared_task
from celery.signals import worker_process_init

from bot.logs import start_logging
from bot.queue import TASK
from bot.settings import Settings, load_settings

if TYPE_CHECKING:
    from worker.context import Services


@cache
def _services() -> "Services":
    from worker.context import Services

    return Services.start(load_settings())


@worker_process_init.connect  # type: ignore[untyped-decorator]
def _warm_up(**_: object) -> None:
    start_logging()
    _services()
    gc.freeze()  # or each collection during a job would walk all of torch again


@shared_task(name=TASK)  # type: ignore[untyped-decorator]
def handle_delivery(guid: str) -> None:
    from worker.jobs import handle

    handle(_services(), guid)


def check_models(settings: Settings) -> None:
    """Raises ModelError unless both load. The first time, this also fetches the base model."""
    from ml.issues.locator import Locator
    from ml.lines.scorer import LineScorer

    scorer, locator = LineScorer(*settings.model_source), Locator(*settings.model_source)
    # These are otherwise read at first use, when a failure could no longer stop the start.
    for base in (scorer.base, locator.encoder.base):
        base.tokenize(["ready"], 1)
    locator.encoder.base.file("config.json")
