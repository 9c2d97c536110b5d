"""A delivery's life: stored, claimed under a lease, then finished or put off."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Engine, insert, select, update
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from bot.events import Hint, Job
from bot.store.tables import Delivery, State, now

LEASE_SECONDS = 60  # a worker that has not renewed its lease for so long is taken for dead
MAX_ATTEMPTS = 5

_RESEND_SECONDS = 30  # a message that no worker has taken in that time may have been lost
_SWEEP_BATCH = 500


@dataclass(frozen=True)
class Claim:
    guid: str
    attempt: int  # from 1
    hint: Hint


def _in(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


class Deliveries:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def is_reachable(self) -> bool:
        try:
            with self._engine.connect() as connection:
                connection.execute(select(Delivery.guid).limit(1))
        except SQLAlchemyError:
            return False
        return True

    def store(self, guid: str, event: str, hint: Hint | None) -> bool:
        """Whether there is now work to do. A redelivery makes work only of a job that failed."""
        pending = {"state": State.PENDING, "due_at": _in(_RESEND_SECONDS)}
        values = pending | (asdict(hint) if hint else {"state": State.DONE, "outcome": "ignored"})
        try:
            with self._engine.begin() as connection:
                connection.execute(insert(Delivery), {"guid": guid, "event": event, **values})
        except IntegrityError:
            failed = (Delivery.guid == guid, Delivery.state == State.FAILED)
            return bool(self._change(*failed, attempts=0, **pending))
        return hint is not None

    def claim(self, guid: str) -> Claim | None:
        """None if it is not waiting, or if another job has its pull request or issue."""
        waiting = (Delivery.guid == guid, Delivery.state == State.PENDING)
        taking = (
            update(Delivery)
            .where(*waiting, Delivery.not_before.is_(None) | (Delivery.not_before <= now()))
            .values(state=State.RUNNING, attempts=Delivery.attempts + 1, due_at=_in(LEASE_SECONDS))
            .returning(*Delivery.__table__.columns)
        )
        try:
            with self._engine.begin() as connection:
                row = connection.execute(taking).first()
        except IntegrityError:
            self._change(*waiting, due_at=now())
            return None
        if row is None:
            return None
        hint = Hint(
            Job(row.job), row.installation_id, row.repository_id, row.repository, row.number
        )
        return Claim(guid, row.attempts, hint)

    def renew(self, claim: Claim) -> None:
        self._change(*self._held(claim), due_at=_in(LEASE_SECONDS))

    def finish(self, claim: Claim, state: State, outcome: str) -> None:
        self._change(*self._held(claim), state=state, outcome=outcome)

    def put_off(self, claim: Claim, seconds: float, why: str, *, counts: bool) -> None:
        """The wait is kept here, not in the broker, so that it holds no worker."""
        self._change(
            *self._held(claim),
            state=State.PENDING,
            attempts=claim.attempt if counts else claim.attempt - 1,
            not_before=_in(seconds),
            due_at=_in(seconds),
            outcome=why,
        )

    def take_due(self) -> list[str]:
        """The deliveries to send now. Each is given to one caller, and again later if need be."""
        lapsed = (Delivery.state == State.RUNNING, Delivery.due_at <= now())
        died = "its worker stopped or ran out of time"
        self._change(*lapsed, Delivery.attempts >= MAX_ATTEMPTS, state=State.FAILED, outcome=died)
        self._change(*lapsed, state=State.PENDING, outcome=died)
        due = (Delivery.state == State.PENDING, Delivery.due_at <= now())
        oldest = select(Delivery.guid).where(*due).order_by(Delivery.due_at).limit(_SWEEP_BATCH)
        return self._change(*due, Delivery.guid.in_(oldest), due_at=_in(_RESEND_SECONDS))

    def _held(self, claim: Claim) -> tuple[ColumnElement[bool], ...]:
        """False once the lease has lapsed and another worker has taken over."""
        return (
            Delivery.guid == claim.guid,
            Delivery.state == State.RUNNING,
            Delivery.attempts == claim.attempt,
        )

    def _change(self, *where: ColumnElement[bool], **values: object) -> list[str]:
        with self._engine.begin() as connection:
            changing = update(Delivery).where(*where).values(values).returning(Delivery.guid)
            return list(connection.scalars(changing))
