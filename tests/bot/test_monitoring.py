import json
import subprocess
import sys
from threading import Event, Thread

import httpx
import pytest

from bot import metrics
from bot.hints import Lane
from bot.monitoring import monitored_app
from bot.settings import Settings
from bot.store.jobs import Jobs


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.anyio
async def test_a_worker_is_alive_before_it_is_ready_and_until_a_thread_ends(database, github):
    stop = Event()
    thread = Thread(target=stop.wait, daemon=True)
    thread.start()
    app = monitored_app(Settings(**github.settings), Jobs(database), [thread], [], [Lane.FAST])
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://worker")

    async def probes():
        return [(await client.get(path)).status_code for path in ("/healthz", "/readyz")]

    with metrics.from_children():
        assert await probes() == [200, 503]
        metrics.report_ready(Lane.FAST)
        assert await probes() == [200, 200]
        stop.set()
        thread.join()
        assert await probes() == [503, 200]


def test_other_libraries_log_as_json_too_and_a_traceback_shows_no_variable():
    program = """
import logging, structlog
from bot.logs import start_logging
start_logging()
structlog.contextvars.bind_contextvars(delivery="d")
token = "hu" + "sh"
try:
    1 / 0
except ZeroDivisionError:
    logging.getLogger("celery").exception("two\\nlines")
"""
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr

    line = json.loads(said)
    assert (line["event"], line["level"], line["delivery"]) == ("two\nlines", "error", "d")
    assert "ZeroDivisionError" in line["exception"]
    assert "hush" not in said
