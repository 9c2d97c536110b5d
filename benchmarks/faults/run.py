"""The script of a fault run, and its figures."""

import random
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from benchmarks.faults.deployment import Deployment
from benchmarks.faults.traffic import Traffic
from bot.settings import Settings
from bot.store.database import connect
from bot.store.jobs import WORKER_DIED
from bot.store.rows import load, values
from bot.store.tables import Delivery, Job, State
from tests.fake_github import FakeGitHub, Fault
from tests.support.processes import unfinished_jobs, wait_for
from tests.support.servers import Postgres, Redis

MUST_BE_NONE = (
    *("lost deliveries", "failed jobs", "tokens in logs", "missing comments"),
    *("duplicate or stale comments", "missing checks", "duplicate checks", "unfinished checks"),
)
RESUME_WITHIN = 120  # seconds

_BACKLOG = 12  # jobs; the sender waits above this, so that faults meet work in every stage
_PATIENCE = 900  # seconds without progress


@contextmanager
def _timing_resumptions(database):
    """Gives a list that fills with seconds, from the start of an attempt that died to the next.

    That is a little longer than from the blow itself.
    """
    waits, attempts, stop = [], {}, threading.Event()

    def look():
        for job in load(database, Job, (Job.state == State.RUNNING) | Job.id.in_(attempts)):
            first = attempts.setdefault(job.id, job)
            if job.holder != first.holder:
                if job.outcome == WORKER_DIED or job.state != State.RUNNING:
                    waits.append(((job.started_at or job.finished_at) - first.started_at).seconds)
                del attempts[job.id]
            elif job.state != State.RUNNING and job.outcome != WORKER_DIED:
                del attempts[job.id]

    def watch():
        while not stop.wait(0.1):
            with suppress(SQLAlchemyError):
                look()

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield waits
    finally:
        stop.set()
        thread.join()


def fault_run(folder, deliveries, seed, *, embedded=False, **tuning):
    """`tuning` holds settings. A round of every fault is spread over each 125 deliveries."""
    rng = random.Random(seed)
    with ExitStack() as stack:
        github = stack.enter_context(FakeGitHub(folder / "github"))
        settings, outages = {**github.settings, **tuning}, {}
        if not embedded:
            postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
            settings |= {"database_url": postgres.url, "broker_url": redis.url}
            outages = {"Postgres crashed": postgres.down, "Redis crashed": redis.down}
        riskline = stack.enter_context(Deployment(settings, folder))
        wait_for(riskline.is_listening, "the receiver", _PATIENCE)
        given = Settings(**settings, home=folder / "receiver")
        stack.callback((database := connect(given)).dispose)
        waits = stack.enter_context(_timing_resumptions(database))

        @contextmanager
        def receiver_down():
            riskline.kill("receiver")
            yield

        if not embedded:
            outages["receiver killed"] = receiver_down
        traffic, sent, met = Traffic(github, folder, rng), [], Counter()
        stream = traffic.deliveries(deliveries)
        faults = _faults(riskline, rng, given.github_timeout, met, embedded)
        blows = [
            name
            for _ in range(max(deliveries // 125, 1))
            for name in rng.sample([*faults, *outages], len(faults) + len(outages))
        ]

        def send(count):
            for delivery in islice(stream, count):
                sent.append(delivery[2])
                github.send(riskline.url, *delivery)

        def has_room(most=_BACKLOG):
            time.sleep(0.1)
            return riskline.is_listening() and len(unfinished_jobs(database)) <= most

        def missing():
            return set(sent) - set(values(database, select(Delivery.guid)))

        started, due = time.monotonic(), 0.7 * deliveries / len(blows)
        for number, name in enumerate([*blows, None], 1):
            if name in outages:
                met[name] += 1
                with outages[name]():
                    send(2)
                    time.sleep(2)
            elif name:
                github.faults.append(faults[name]())
            while len(sent) < (number * due if name else deliveries):
                wait_for(has_room, "the backlog to shrink", _PATIENCE)
                send(1)
        with suppress(AssertionError):  # the figures then say what is missing
            wait_for(lambda: has_room(0) and not missing() and has_room(0), "the end", _PATIENCE)

        log = riskline.log.read_text()
        return {
            "deliveries": len(sent),
            "distinct deliveries": len(set(sent)),
            "refused or unanswered at first": len(
                {a.guid for a in github.attempts if a.status_code != 202}
            ),
            "faults": dict(met),
            "faults never met": len(github.faults),
            "lost deliveries": len(missing()),
            "failed jobs": len(load(database, Job, Job.state != State.DONE)),
            **traffic.tally(),
            "tokens in logs": sum(token in log for token in github.tokens),
            "interrupted jobs": len(waits),
            "longest wait to resume": max(waits, default=0),
            "seconds": round(time.monotonic() - started),
        }


def _faults(riskline, rng, timeout, met, embedded):
    """Each waits for a request that matches. A kill comes just as GitHub stores the write."""
    review, comment, check = "POST .*/reviews", r"POST .*/issues/\d+/comments", "POST .*/check-runs"
    limit = {"headers": {"retry-after": "3"}, "message": "You have exceeded a secondary rate limit"}
    stored = {"status": 502, "after_storing": True}
    kinds = {
        "502 after storing a review": (review, stored),
        "502 after storing a comment": (comment, stored),
        "502 after storing a check": (check, stored),
        "hang after storing a review": (review, stored | {"delay": timeout + 2}),
        "401": ("GET .*/files", {"status": 401}),
        "403": (review, {"status": 403, **limit}),
        "429": ("GET .*/comments", {"status": 429, **limit}),
        "worker killed": (review, {"whole": True}),
    }
    if not embedded:
        kinds["process killed"] = (review, {"whole": False})

    def fault(name):
        pattern, how = kinds[name]

        def meet():
            met[name] += 1
            if "whole" in how:
                riskline.kill_in_mid_job(rng, **how)

        return Fault(pattern, then=meet, **({} if "whole" in how else how))

    return {name: partial(fault, name) for name in kinds}


def broken_promises(figures):
    late = ["longest wait to resume"] * (figures["longest wait to resume"] > RESUME_WITHIN)
    return [name for name in MUST_BE_NONE if figures[name]] + late
