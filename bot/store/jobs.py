"""A job's life: stored, claimed under a lease, then finished, put off or given up."""

import uuid
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime, timedelta
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Engine, Select, func, insert, select, update
from sqlalchemy.exc import IntegrityError, SQLAlchemyError
from sqlalchemy.orm import Session, aliased

from bot.hints import Hint, Kind, Lane
from bot.store.database import upsert
from bot.store.tables import Delivery, Installation, Job, State, now

WORKER_DIED = "its worker stopped, or ran out of memory or time"


@dataclass(frozen=True)
class Claim:
    id: int
    holder: str
    attempt: int  # from 1
    hint: Hint
    delivery: str | None


class Arrival(NamedTuple):
    guid: str
    event: str
    hints: Sequence[Hint]


def _in(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


def _has_passed(time: Any) -> Any:
    """Null is at once, whatever this machine's clock says."""
    return time.is_(None) | (time <= now())


def _ready(*columns: Any) -> Select[*tuple[Any, ...]]:
    """The jobs that could start now."""
    running = aliased(Job)
    return (
        select(*columns)
        .select_from(Job)
        .outerjoin(Installation, Installation.id == Job.installation_id)
        .where(
            Job.state == State.PENDING,
            _has_passed(Job.not_before),
            _has_passed(Installation.limited_until),
            Job.lock.not_in(select(running.lock).where(running.state == State.RUNNING)),
        )
    )


def _held(claim: Claim) -> ColumnElement[bool]:
    """False once the lease has lapsed, or the job has been deleted with its repository."""
    return (Job.id == claim.id) & (Job.state == State.RUNNING) & (Job.holder == claim.holder)


def _insert(connection: Connection, hints: Iterable[tuple[Hint, str | None]]) -> None:
    """Each hint with its delivery, if it has one."""
    rows = [vars(h) | {"lane": h.kind.lane, "lock": h.lock, "delivery": guid} for h, guid in hints]
    if rows:
        connection.execute(insert(Job), rows)


class Jobs:
    def __init__(self, engine: Engine, lease_seconds: float = 60) -> None:
        self._engine, self.lease_seconds = engine, lease_seconds

    def is_reachable(self) -> bool:
        try:
            with self._engine.connect() as connection:
                connection.execute(select(Delivery.guid).limit(1))
        except SQLAlchemyError:
            return False
        return True

    def store(self, guid: str, event: str, hints: Sequence[Hint]) -> bool:
        """Whether there is now work to do. A redelivery makes work only of a job that failed."""
        try:
            self._store([Arrival(guid, event, hints)])
        except IntegrityError:
            return bool(self._retry(Job.delivery == guid))
        return bool(hints)

    def store_all(self, arrivals: Sequence[Arrival]) -> list[bool]:
        """The same for many, in one transaction unless a redelivery is among them."""
        try:
            self._store(arrivals)
        except IntegrityError:
            return [self.store(*arrival) for arrival in arrivals]
        return [bool(arrival.hints) for arrival in arrivals]

    def _store(self, arrivals: Sequence[Arrival]) -> None:
        deliveries = [{"guid": guid, "event": event} for guid, event, _ in arrivals]
        with self._engine.begin() as connection:
            # In one order, or two receivers that are sent the same ones could deadlock.
            connection.execute(insert(Delivery), sorted(deliveries, key=itemgetter("guid")))
            _insert(connection, ((hint, a.guid) for a in arrivals for hint in a.hints))

    def add(self, *hints: Hint) -> None:
        with self._engine.begin() as connection:
            _insert(connection, zip(hints, repeat(None)))

    def ready_lanes(self) -> set[Lane]:
        with self._engine.connect() as connection:
            return set(map(Lane, connection.scalars(_ready(Job.lane).distinct())))

    def waiting(self) -> dict[Lane, tuple[int, datetime]]:
        """How many jobs could start now, and since when the oldest has been due."""
        due = func.min(func.coalesce(Job.not_before, Job.created_at))
        with self._engine.connect() as connection:
            rows = connection.execute(_ready(Job.lane, func.count(), due).group_by(Job.lane))
            return {Lane(lane): (count, since) for lane, count, since in rows}

    def count(self, state: State) -> int:
        with self._engine.connect() as connection:
            return connection.execute(select(func.count()).where(Job.state == state)).scalar_one()

    def claim(self, lane: Lane) -> Claim | None:
        """The oldest job of the installation that has waited longest for its turn."""
        turn = (Installation.served_at.asc().nulls_first(), Job.id)
        first = _ready(Job.id).where(Job.lane == lane).order_by(*turn).limit(1)
        while True:
            try:
                with self._engine.begin() as connection:
                    if (job_id := connection.scalar(first)) is None:
                        return None
                    if claim := self._take(connection, job_id):
                        return claim
            except IntegrityError:
                pass  # another worker has just taken a job with the same lock

    def _take(self, connection: Connection, job_id: int) -> Claim | None:
        row = connection.execute(
            update(Job)
            .where(Job.id == job_id, Job.state == State.PENDING, _has_passed(Job.not_before))
            .values(
                state=State.RUNNING,
                holder=uuid.uuid4().hex,
                attempts=Job.attempts + 1,
                started_at=now(),
                not_before=_in(self.lease_seconds),
            )
            .returning(*Job.__table__.columns)
        ).first()
        if row is None:
            return None
        hint = Hint(Kind(row.kind), *(getattr(row, field.name) for field in fields(Hint)[1:]))
        # This job will read the state that its twins, already waiting, were sent to look at.
        twins = select(Job.id).filter_by(state=State.PENDING, **asdict(hint))
        connection.execute(
            update(Job)
            .where(Job.id.in_(twins.with_for_update(skip_locked=True)))
            .values(
                state=State.DONE,
                outcome=f"left to job {row.id}",
                started_at=None,
                finished_at=now(),
            )
        )
        if hint.installation_id:
            upsert(connection, Installation, id=hint.installation_id, served_at=now())
        return Claim(row.id, row.holder, row.attempts, hint, row.delivery)

    def renew(self, claim: Claim) -> bool:
        """Whether the job is still this worker's."""
        return bool(self._change(_held(claim), not_before=_in(self.lease_seconds)))

    def finish(self, claim: Claim, state: State, outcome: str, then: Sequence[Hint] = ()) -> None:
        ending = update(Job).values(state=state, outcome=outcome, finished_at=now())
        with self._engine.begin() as connection:
            if connection.execute(ending.where(_held(claim))).rowcount:
                _insert(connection, zip(then, repeat(None)))

    def put_off(self, claim: Claim, seconds: float, why: str, *, rate_limit: bool = False) -> None:
        """The wait is kept here, so that it holds no worker.

        A rate limit costs no attempt, and holds for all of the installation's jobs.
        """
        until, attempts = _in(seconds), claim.attempt - rate_limit
        if rate_limit:
            limited = update(Installation).filter_by(id=claim.hint.installation_id)
            with self._engine.begin() as connection:
                connection.execute(limited.values(limited_until=until))
        self._change(
            _held(claim), state=State.PENDING, attempts=attempts, not_before=until, outcome=why
        )

    def release_lapsed(self) -> None:
        lapsed = (Job.state == State.RUNNING) & (Job.not_before <= now())
        self._change(lapsed, state=State.PENDING, not_before=None, outcome=WORKER_DIED)

    def failed(self, limit: int | None = None) -> Sequence[Job]:
        """Newest first."""
        failed = select(Job).filter_by(state=State.FAILED).order_by(Job.id.desc()).limit(limit)
        with Session(self._engine) as session:
            return session.scalars(failed).all()

    def retry(self, ids: Collection[int] | None = None) -> list[int]:
        """Start these failed jobs afresh, or all of them. Gives those that were failed jobs."""
        return self._retry(Job.id.is_not(None) if ids is None else Job.id.in_(ids))

    def _retry(self, which: ColumnElement[bool]) -> list[int]:
        afresh = {"state": State.PENDING, "attempts": 0, "not_before": None, "finished_at": None}
        return self._change(which & (Job.state == State.FAILED), **afresh)

    def _change(self, where: ColumnElement[bool], **values: object) -> list[int]:
        with self._engine.begin() as connection:
            changing = update(Job).where(where).values(values).returning(Job.id)
            return list(connection.scalars(changing))
