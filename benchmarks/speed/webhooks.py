"""Deliveries at a steady rate, each on a new connection, to a receiver that has no worker."""

import asyncio
import json
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import numpy as np

from benchmarks.speed.inputs import pulls
from benchmarks.speed.measuring import peaks, report
from benchmarks.speed.service import App
from tests.demo import open_pull
from tests.fake_github.server import signed_headers
from tests.support.processes import unfinished_jobs

SECONDS = 20
PAYLOAD_BYTES = 25_000  # about that of a real pull-request event


def load(bench):
    with ExitStack() as stack:
        app = App(stack, bench, "Starlette", loud=False)
        pull = open_pull(app.hosted, *pulls(app.repository, 300, 1))
        event, payload = app.github.events.of_subject(pull)
        fields = (PAYLOAD_BYTES - len(json.dumps(payload))) // 100
        payload["pull_request"] |= {f"link_{n:03}": "x" * 84 for n in range(fields)}
        body, address, sent = json.dumps(payload).encode(), urlsplit(app.receiver.url), 0
        for rate, seconds in ((10, 2), (100, SECONDS), (300, SECONDS)):
            requests = [_request(event, body) for _ in range(rate * seconds)]
            waits = asyncio.run(_send_all(address, requests, rate))
            median, p99 = 1000 * np.quantile(waits, [0.5, 0.99])
            report(f"answer at {rate} a second", f"median {median:.0f} ms, p99 {p99:.0f} ms")
            sent += len(requests)
        assert len(unfinished_jobs(app.database)) >= sent
        report("memory of the receiver", f"{sum(peaks(app.receiver.pid))} MB")


def _request(event, body):
    headers = signed_headers(event, body) | {"Host": "riskline", "Content-Length": len(body)}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST /webhook HTTP/1.1\r\n{lines}\r\n".encode() + body


async def _send_all(address, requests, rate):
    """Each wait counts from when the delivery was due, so falling behind cannot hide."""

    async def send(request, due):
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        writer.write(request)
        answer = await reader.readuntil(b"}")
        waited = time.monotonic() - due
        writer.close()
        assert answer.startswith(b"HTTP/1.1 202"), answer
        return waited

    started, tasks = time.monotonic(), []
    for number, request in enumerate(requests):
        due = started + number / rate
        await asyncio.sleep(due - time.monotonic())
        tasks.append(asyncio.create_task(send(request, due)))
    return await asyncio.gather(*tasks)
