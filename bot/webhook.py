"""The receiver: verify, store, enqueue, answer."""

import asyncio
import time
from collections import Counter
from urllib.parse import parse_qs

import structlog
from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers

from bot import metrics
from bot.batches import Batches
from bot.bodies import read_body
from bot.events import is_signed, read_event
from bot.hints import Lane
from bot.queue import Queue
from bot.settings import Settings
from bot.store.jobs import Arrival, Jobs

MAX_BODY = 25 * 2**20  # GitHub sends nothing larger

_READ_AT_ONCE = 2**18  # bytes; a larger body would keep other requests waiting, so it gets a thread

log = structlog.get_logger()


def webhook_router(settings: Settings, jobs: Jobs, queue: Queue) -> APIRouter:
    def wake(lanes: list[Lane]) -> list[None]:
        for lane, count in Counter(lanes).items():
            queue.wake(lane, count)
        return [None] * len(lanes)

    # An answer waits for the database, and never for the broker: the sweep makes up for that.
    router, storing, waking = APIRouter(), Batches(jobs.store_all), Batches(wake)

    async def accept(request: Request) -> bool:
        if (missing := settings.missing_credentials()) or not settings.webhook_secret:
            raise HTTPException(503, f"Riskline is not set up: it lacks {', '.join(missing)}")
        body = await read_body(request, MAX_BODY)
        given = (request.headers, body, settings.webhook_secret.get_secret_value(), settings)
        is_small = len(body) <= _READ_AT_ONCE
        arrival = _read(*given) if is_small else await run_in_threadpool(_read, *given)
        try:
            has_work = await asyncio.wrap_future(storing.submit(arrival))
        except SQLAlchemyError as error:
            log.error("delivery not stored", delivery=arrival.guid, error=type(error).__name__)
            raise HTTPException(503, "the delivery could not be stored") from None
        log.info("delivery stored", delivery=arrival.guid, webhook=arrival.event, queued=has_work)
        for hint in arrival.hints if has_work else ():
            waking.submit(hint.kind.lane)
        return has_work

    @router.post("/webhook")
    async def webhook(request: Request) -> JSONResponse:
        started, status = time.monotonic(), 500
        try:
            queued, status = await accept(request), 202
            return JSONResponse({"queued": queued}, status)
        except HTTPException as refusal:
            status = refusal.status_code
            raise
        finally:
            metrics.WEBHOOKS.labels(status).observe(time.monotonic() - started)

    return router


def _read(headers: Headers, body: bytes, secret: str, settings: Settings) -> Arrival:
    if not is_signed(body, headers.get("x-hub-signature-256", ""), secret):
        raise HTTPException(401, "the signature does not match")
    guid, event = headers.get("x-github-delivery", ""), headers.get("x-github-event", "")
    if not (0 < len(guid) <= 100 and 0 < len(event) <= 100):
        raise HTTPException(400, "X-GitHub-Delivery and X-GitHub-Event are required")
    try:
        if headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
            body = parse_qs(body.decode())["payload"][0].encode()
        hints = read_event(event, body)
    except (ValueError, KeyError):
        raise HTTPException(400, "the payload is malformed") from None
    allowed = [h for h in hints if not h.repository or settings.allows(h.repository.split("/")[0])]
    return Arrival(guid, event, allowed)
