"""The receiver: verify, store, enqueue, answer."""

import time
from collections.abc import AsyncIterator
from urllib.parse import parse_qs

import structlog
from fastapi import APIRouter, Depends, HTTPException, Request
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers

from bot import metrics
from bot.bodies import read_body
from bot.events import is_signed, read_event
from bot.queue import Queue
from bot.settings import Settings
from bot.store.jobs import Jobs

MAX_BODY = 25 * 2**20  # GitHub sends nothing larger

log = structlog.get_logger()


def webhook_router(settings: Settings, jobs: Jobs, queue: Queue) -> APIRouter:
    router = APIRouter(dependencies=[Depends(_measured)])

    def require_credentials() -> str:
        if (missing := settings.missing_credentials()) or not settings.webhook_secret:
            raise HTTPException(503, f"Riskline is not set up: it lacks {', '.join(missing)}")
        return settings.webhook_secret.get_secret_value()

    def accept(headers: Headers, body: bytes, secret: str) -> bool:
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
        hints = [
            h for h in hints if not h.repository or settings.allows(h.repository.split("/")[0])
        ]
        try:
            has_work = jobs.store(guid, event, hints)
        except SQLAlchemyError as error:
            log.error("delivery not stored", delivery=guid, error=type(error).__name__)
            raise HTTPException(503, "the delivery could not be stored") from None
        log.info("delivery stored", delivery=guid, webhook=event, queued=has_work)
        for hint in hints if has_work else ():
            queue.wake(hint.kind.lane)
        return has_work

    @router.post("/webhook", status_code=202)
    async def webhook(request: Request) -> dict[str, bool]:
        secret, body = require_credentials(), await read_body(request, MAX_BODY)
        return {"queued": await run_in_threadpool(accept, request.headers, body, secret)}

    return router


async def _measured() -> AsyncIterator[None]:
    started, status = time.monotonic(), 500
    try:
        yield
        status = 202
    except HTTPException as refusal:
        status = refusal.status_code
        raise
    finally:
        metrics.WEBHOOKS.labels(status).observe(time.monotonic() - started)
