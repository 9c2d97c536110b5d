from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bot.events import Hint, Job
from bot.store import deliveries as storing
from bot.store.database import migrate
from bot.store.deliveries import LEASE_SECONDS, MAX_ATTEMPTS, Claim, Deliveries
from bot.store.tables import State, Table

HINT = Hint(Job.REVIEW, 2**40, 2**41, "acme/shop", 7)


@pytest.fixture
def deliveries(database):
    deliveries = Deliveries(database)
    assert deliveries.store("a", "pull_request", HINT)
    return deliveries


@pytest.fixture
def wait(monkeypatch):
    def move_the_clock(seconds):
        later = storing.now() + timedelta(seconds=seconds)
        monkeypatch.setattr(storing, "now", lambda: later)

    return move_the_clock


def test_migrations_match_the_tables_even_when_run_at_once(empty_database):
    empty_database.connect().close()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(migrate, [empty_database] * 3))

    with empty_database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_only_one_worker_gets_a_delivery(deliveries):
    with ThreadPoolExecutor(4) as pool:
        claims = list(pool.map(deliveries.claim, "aaaa"))

    assert list(filter(None, claims)) == [Claim("a", 1, HINT)]


def test_a_worker_whose_clock_is_behind_still_starts_at_once(deliveries, wait):
    wait(-5)

    assert deliveries.claim("a")


def test_a_redelivery_is_work_only_after_a_failure(deliveries):
    deliveries.finish(deliveries.claim("a"), State.FAILED, "refused")
    assert deliveries.store("a", "pull_request", HINT)

    deliveries.finish(deliveries.claim("a"), State.DONE, "posted")
    assert not deliveries.store("a", "pull_request", HINT)
    assert deliveries.claim("a") is None


def test_jobs_on_one_pull_request_take_turns(deliveries):
    deliveries.store("b", "pull_request", HINT)
    deliveries.store("c", "pull_request", replace(HINT, number=8))
    first = deliveries.claim("a")

    assert deliveries.claim("b") is None
    assert deliveries.claim("c")
    deliveries.finish(first, State.DONE, "posted")
    assert deliveries.take_due() == ["b"]
    assert deliveries.claim("b")


def test_a_lost_message_is_sent_again(deliveries, wait):
    assert deliveries.take_due() == []
    wait(31)

    assert deliveries.take_due() == ["a"]
    assert deliveries.take_due() == []


def test_a_job_that_is_put_off_cannot_start_early(deliveries, wait):
    deliveries.put_off(deliveries.claim("a"), 3600, "rate limit", counts=False)
    wait(3500)
    assert (deliveries.take_due(), deliveries.claim("a")) == ([], None)
    wait(101)

    assert (deliveries.take_due(), deliveries.claim("a").attempt) == (["a"], 1)


def test_a_dead_workers_job_passes_on_but_a_live_ones_does_not(deliveries, wait):
    first = deliveries.claim("a")
    wait(LEASE_SECONDS - 1)
    deliveries.renew(first)
    wait(LEASE_SECONDS - 1)
    assert deliveries.take_due() == []
    wait(2)

    assert deliveries.take_due() == ["a"]
    assert deliveries.claim("a").attempt == 2
    deliveries.put_off(first, 0, "too late to count", counts=True)
    assert deliveries.claim("a") is None


def test_a_job_that_keeps_killing_its_worker_is_given_up(deliveries, wait):
    sent = []
    while deliveries.claim("a"):
        wait(LEASE_SECONDS + 1)
        sent += deliveries.take_due()

    assert len(sent) == MAX_ATTEMPTS - 1
