from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.hints import Hint, Kind, Lane
from bot.store import jobs as storing
from bot.store.jobs import Arrival, Jobs
from bot.store.tables import State

HINT = Hint(Kind.REVIEW, 2**40, 2**41, "acme/shop", 7)
ANOTHERS = Hint(Kind.REVIEW, 5, 6, "other/shop", 1)
FAST = Lane.FAST


@pytest.fixture
def jobs(database):
    jobs = Jobs(database, lease_seconds=60)
    assert jobs.store("a", "pull_request", [HINT])
    return jobs


@pytest.fixture
def wait(monkeypatch, jobs):
    def move_the_clock(seconds):
        later = storing.now() + timedelta(seconds=seconds)
        monkeypatch.setattr(storing, "now", lambda: later)
        jobs.release_lapsed()

    return move_the_clock


def test_workers_that_ask_at_once_get_one_job_of_each_pull_request(jobs):
    jobs.add(*(replace(HINT, number=7 + n % 2, detail=str(n)) for n in range(8)))

    with ThreadPoolExecutor(6) as pool:
        claims = list(filter(None, pool.map(jobs.claim, [FAST] * 6)))

    assert sorted(claim.hint.number for claim in claims) == [7, 8]


def test_a_worker_whose_clock_is_behind_still_starts_at_once(jobs, wait):
    wait(-5)

    assert jobs.claim(FAST).hint == HINT


def test_a_redelivery_is_work_only_after_a_failure(jobs):
    jobs.finish(jobs.claim(FAST), State.FAILED, "refused")
    assert jobs.store("a", "pull_request", [HINT])

    jobs.finish(jobs.claim(FAST), State.DONE, "posted")
    assert not jobs.store("a", "pull_request", [HINT])
    assert jobs.claim(FAST) is None


def test_events_that_wait_together_are_one_job_and_a_later_one_takes_its_turn(jobs):
    jobs.store("b", "pull_request", [HINT])
    first = jobs.claim(FAST)
    jobs.store("c", "pull_request", [HINT])
    assert (jobs.claim(FAST), jobs.ready_lanes()) == (None, set())

    jobs.finish(first, State.DONE, "posted")

    assert jobs.ready_lanes() == {FAST}
    assert jobs.claim(FAST).delivery == "c"


def test_a_busy_installation_cannot_starve_another(jobs):
    jobs.add(*(replace(HINT, number=n) for n in range(100, 200)))
    jobs.add(ANOTHERS, replace(ANOTHERS, number=2))

    served = [jobs.claim(FAST).hint.repository for _ in range(5)]

    assert served == ["acme/shop", "other/shop", "acme/shop", "other/shop", "acme/shop"]


def test_indexing_has_its_own_lane_and_holds_up_no_review(jobs):
    jobs.add(replace(HINT, kind=Kind.LEARN, number=0))

    assert [jobs.claim(lane).hint.kind for lane in (Lane.SLOW, FAST)] == ["learn", "review"]


def test_a_rate_limit_holds_its_installation_and_no_other(jobs, wait):
    jobs.put_off(jobs.claim(FAST), 3600, "rate limit", rate_limit=True)
    jobs.add(replace(HINT, number=8), ANOTHERS)
    jobs.finish(jobs.claim(FAST), State.DONE, "posted")
    wait(3500)
    assert (jobs.ready_lanes(), jobs.claim(FAST)) == (set(), None)
    wait(101)

    claims = [jobs.claim(FAST) for _ in range(2)]
    assert [(claim.hint.number, claim.attempt) for claim in claims] == [(7, 1), (8, 1)]


def test_a_dead_workers_job_passes_on_but_a_live_ones_does_not(jobs, wait):
    first = jobs.claim(FAST)
    wait(59)
    assert jobs.renew(first)
    wait(59)
    assert jobs.claim(FAST) is None
    wait(2)

    assert jobs.claim(FAST).attempt == 2
    jobs.put_off(first, 0, "too late to count")
    assert (jobs.renew(first), jobs.claim(FAST)) == (False, None)


def test_a_redelivery_in_a_batch_costs_the_others_nothing(database):
    jobs = Jobs(database)
    one, two, three = (
        Arrival(f"g{n}", "issues", [Hint(Kind.TRIAGE, 1, 2, "a/b", n)]) for n in (1, 2, 3)
    )

    assert jobs.store_all([one, Arrival("ping", "ping", [])]) == [True, False]
    assert jobs.store_all([two, one, three, two]) == [True, False, True, False]
    assert jobs.count(State.PENDING) == 3
