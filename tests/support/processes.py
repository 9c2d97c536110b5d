"""Riskline's own processes, started as an operator would start them."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from sqlalchemy import select

from bot.store.rows import values
from bot.store.tables import Job, Repository, State

RISKLINE = (sys.executable, "-m", "cli")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def family(pid):
    """A process and its descendants."""
    family = [pid]
    for member in family:
        with suppress(OSError):
            for children in Path(f"/proc/{member}/task").glob("*/children"):
                family += map(int, children.read_text().split())
    return family


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def outcome_if_ended(database, guid):
    ended = Job.state.in_([State.DONE, State.FAILED])
    with database.connect() as connection:
        return connection.scalar(select(Job.outcome).where(Job.delivery == guid, ended))


def outcome_of(database, guid, seconds=120):
    return wait_for(lambda: outcome_if_ended(database, guid), f"delivery {guid}", seconds)


def wait_for_index(database, seconds=1800):
    indexed = select(Repository.id).where(Repository.indexed_commit.is_not(None))
    wait_for(lambda: values(database, indexed), "the first index", seconds)


def unfinished_jobs(database):
    return values(database, select(Job.id).where(Job.state.in_([State.PENDING, State.RUNNING])))


def receiver_settings(home, secret="hush"):
    """With a broker that is away, so that no job runs."""
    credentials = {"app_id": "1", "private_key": "unused", "webhook_secret": secret}
    return {"home": home, "broker_url": f"redis://127.0.0.1:{free_port()}", **credentials}


def environment(settings):
    """With none of the caller's own credentials or services; its choice of models stays."""
    kept = ("RISKLINE_MODELS", "RISKLINE_BASE_MODEL", "RISKLINE_DEVICE")
    clean = {k: v for k, v in os.environ.items() if k in kept or not k.startswith("RISKLINE_")}
    return clean | {f"RISKLINE_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def running(*arguments, settings, log):
    with log.open("ab") as output:
        process = subprocess.Popen(
            [*RISKLINE, *arguments], env=environment(settings), stdout=output, stderr=output
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()


@contextmanager
def serving(settings, log):
    """Gives the process, with its address as `url`."""
    port = free_port()
    with running("serve", "--port", str(port), settings=settings, log=log) as process:
        process.url = f"http://127.0.0.1:{port}"

        def answers():
            assert process.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                return httpx.get(f"{process.url}/healthz").is_success

        wait_for(answers, "the receiver")
        yield process
