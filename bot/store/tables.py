"""The schema. A change here needs a migration."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, DateTime, ForeignKey, Index, Integer, MetaData, Text, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

_KEY = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only INTEGER keys by itself


def now() -> datetime:
    return datetime.now(UTC)


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: BigInteger,  # GitHub's ids have outgrown 32 bits
        str: Text,
        datetime: DateTime(timezone=True),
        list[Any]: JSON,
    }


class State(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Delivery(Table):
    """A webhook that was accepted, and the job that it asks for, if any."""

    __tablename__ = "deliveries"
    __table_args__ = (
        Index("ix_deliveries_due", "state", "due_at"),
        # The lock that keeps two workers off one pull request or issue.
        Index(
            "ix_deliveries_running",
            "repository_id",
            "number",
            unique=True,
            postgresql_where=text("state = 'running'"),
            sqlite_where=text("state = 'running'"),
        ),
    )

    guid: Mapped[str] = mapped_column(primary_key=True)
    event: Mapped[str]
    received_at: Mapped[datetime] = mapped_column(default=now)
    job: Mapped[str | None]
    installation_id: Mapped[int | None]
    repository_id: Mapped[int | None]
    repository: Mapped[str | None]
    number: Mapped[int | None]
    state: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    not_before: Mapped[datetime | None]  # set once the job has been put off
    due_at: Mapped[datetime]  # when the sweep sends it again; for a running job, its lease
    outcome: Mapped[str | None]


class Review(Table):
    """One scoring of a pull request's head."""

    __tablename__ = "reviews"
    __table_args__ = (Index("ix_reviews_head", "repository_id", "number", "head", unique=True),)

    id: Mapped[int] = mapped_column(_KEY, primary_key=True)
    repository_id: Mapped[int]
    repository: Mapped[str]
    number: Mapped[int]
    base: Mapped[str]
    head: Mapped[str]
    lines_scored: Mapped[int]
    skipped: Mapped[list[Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)
    findings: Mapped[list["Finding"]] = relationship(cascade="all, delete-orphan")


class Finding(Table):
    __tablename__ = "findings"

    id: Mapped[int] = mapped_column(_KEY, primary_key=True)
    review_id: Mapped[int] = mapped_column(
        _KEY, ForeignKey("reviews.id", ondelete="CASCADE"), index=True
    )
    path: Mapped[str]
    start_line: Mapped[int]
    end_line: Mapped[int]
    kind: Mapped[str]
    probability: Mapped[float]
    inline: Mapped[bool]
    reasons: Mapped[list[Any]]


class Triage(Table):
    """One ranking of files for an issue."""

    __tablename__ = "triages"
    __table_args__ = (Index("ix_triages_issue", "repository_id", "number", unique=True),)

    id: Mapped[int] = mapped_column(_KEY, primary_key=True)
    repository_id: Mapped[int]
    repository: Mapped[str]
    number: Mapped[int]
    head: Mapped[str]
    confident: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=now)
    suggestions: Mapped[list["Suggestion"]] = relationship(cascade="all, delete-orphan")


class Suggestion(Table):
    __tablename__ = "suggestions"

    id: Mapped[int] = mapped_column(_KEY, primary_key=True)
    triage_id: Mapped[int] = mapped_column(
        _KEY, ForeignKey("triages.id", ondelete="CASCADE"), index=True
    )
    rank: Mapped[int]
    path: Mapped[str]
    probability: Mapped[float]
    symbols: Mapped[list[Any]]
    reasons: Mapped[list[Any]]
