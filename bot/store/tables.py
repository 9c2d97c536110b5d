"""The schema. A change here needs a migration.

Whatever is known of a repository hangs from its row, and is deleted with it. Paths, titles, reasons
and code are other people's text.
"""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

_KEY = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only INTEGER keys by itself

_Serial = Annotated[int, mapped_column(_KEY, primary_key=True)]
_GitHubId = Annotated[int, mapped_column(primary_key=True, autoincrement=False)]
_RepositoryId = Annotated[int, mapped_column(ForeignKey("repositories.id", ondelete="CASCADE"))]


def now() -> datetime:
    return datetime.now(UTC)


class _Time(TypeDecorator[datetime]):
    """Always with its zone, which SQLite does not keep."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC)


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
        datetime: _Time,
        list[Any]: JSON,
        dict[str, Any]: JSON(none_as_null=True),
    }


class Delivery(Table):
    """A webhook that was accepted or, with the event `schedule`, a time that has come."""

    __tablename__ = "deliveries"

    guid: Mapped[str] = mapped_column(primary_key=True)
    event: Mapped[str]
    received_at: Mapped[datetime] = mapped_column(default=now, index=True)


class State(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Job(Table):
    """A `Hint`, and how far its work has come."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index("ix_jobs_state", "state", "lane"),
        Index(
            "ix_jobs_running",
            "lock",
            unique=True,
            postgresql_where=text("state = 'running'"),
            sqlite_where=text("state = 'running'"),
        ),
    )

    id: Mapped[_Serial]
    delivery: Mapped[str | None] = mapped_column(index=True)  # None if another job asked for it
    kind: Mapped[str]
    installation_id: Mapped[int]
    repository_id: Mapped[int]
    repository: Mapped[str]
    number: Mapped[int]
    detail: Mapped[str]
    lane: Mapped[str]
    lock: Mapped[str]
    state: Mapped[str] = mapped_column(default=State.PENDING)
    attempts: Mapped[int] = mapped_column(default=0)
    holder: Mapped[str | None]  # new with each claim
    not_before: Mapped[datetime | None]  # for a running job, the end of its lease
    outcome: Mapped[str | None]  # in words; for a job that failed or waits, the cause
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Installation(Table):
    __tablename__ = "installations"

    id: Mapped[_GitHubId]
    account: Mapped[str] = mapped_column(default="")
    suspended: Mapped[bool] = mapped_column(default=False)
    served_at: Mapped[datetime | None]  # when a job of its last started
    limited_until: Mapped[datetime | None]  # by GitHub's rate limit
    config: Mapped[dict[str, Any] | None]  # what its .github repository said when last read
    config_read_at: Mapped[datetime | None]


class Repository(Table):
    __tablename__ = "repositories"

    id: Mapped[_GitHubId]
    installation_id: Mapped[int] = mapped_column(index=True)
    full_name: Mapped[str]
    archived: Mapped[bool] = mapped_column(default=False)
    config: Mapped[dict[str, Any] | None]  # what its last valid riskline.yml said
    indexed_commit: Mapped[str | None]  # None until its first index is finished
    indexed_at: Mapped[datetime | None]
    linked_at: Mapped[datetime | None]  # when closed issues were last linked to their fixes
    shift: Mapped[float] = mapped_column(default=0.0)  # added to the logit of each risk
    fix_rate: Mapped[float | None]  # of its own ranges of added lines, within a year
    calibrated_at: Mapped[datetime | None]  # when a shift was last tried, adopted or not
    created_at: Mapped[datetime] = mapped_column(default=now)


class Thread(Table):
    """What must be remembered of a pull request or issue, as GitHub cannot tell it later."""

    __tablename__ = "threads"

    repository_id: Mapped[_RepositoryId] = mapped_column(primary_key=True)
    number: Mapped[_GitHubId]
    paused: Mapped[bool] = mapped_column(default=False)
    paused_at: Mapped[datetime | None]  # the time of the last `pause` or `resume`
    merge_commit: Mapped[str | None]
    merged_at: Mapped[datetime | None]
    is_new: Mapped[bool] = mapped_column(default=False)  # an issue whose opening was seen
    comment_id: Mapped[int | None]  # ours on an issue, even if it was since deleted
    labels: Mapped[list[Any]] = mapped_column(default=list)  # those that we added


class Review(Table):
    """One scoring of a pull request's head."""

    __tablename__ = "reviews"
    __table_args__ = (Index("ix_reviews_head", "repository_id", "number", "head", unique=True),)

    id: Mapped[_Serial]
    repository_id: Mapped[_RepositoryId]
    number: Mapped[int]
    title: Mapped[str] = mapped_column(default="")
    base: Mapped[str]
    head: Mapped[str]
    shadow: Mapped[bool] = mapped_column(default=False)
    has_history: Mapped[bool] = mapped_column(default=True)
    lines_scored: Mapped[int]
    # Each {"path": …, "lines": [[number, score, text], …]}, riskiest file first. Bounded in size,
    # and emptied after the retention period.
    files: Mapped[list[Any]] = mapped_column(default=list, deferred=True)
    skipped: Mapped[list[Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)
    findings: Mapped[list["Finding"]] = relationship(
        cascade="all, delete-orphan", order_by="Finding.id"
    )


class Finding(Table):
    __tablename__ = "findings"

    id: Mapped[_Serial]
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


class Standing(StrEnum):
    OPEN = "open"
    GONE = "gone"
    DISMISSED = "dismissed"


class Flag(Table):
    """An inline finding, once for all the heads of its pull request, and what came of it."""

    __tablename__ = "flags"
    __table_args__ = (Index("ix_flags_pull", "repository_id", "number"),)

    id: Mapped[_Serial]
    repository_id: Mapped[_RepositoryId]
    number: Mapped[int]
    comment_id: Mapped[int | None]  # None in shadow mode
    path: Mapped[str]
    start_line: Mapped[int]  # where it was last seen; once merged, in the merge commit
    end_line: Mapped[int]
    kind: Mapped[str]
    probability: Mapped[float]
    fingerprint: Mapped[str]
    standing: Mapped[str] = mapped_column(default=Standing.OPEN)
    thumbs_up: Mapped[int] = mapped_column(default=0)
    thumbs_down: Mapped[int] = mapped_column(default=0)
    changed_before_merge: Mapped[bool | None]  # None until it is merged
    fixed_by: Mapped[str | None]  # a fix that changed these lines within a year of the merge
    created_at: Mapped[datetime] = mapped_column(default=now)


class Triage(Table):
    """The latest ranking of files for an issue."""

    __tablename__ = "triages"
    __table_args__ = (Index("ix_triages_issue", "repository_id", "number", unique=True),)

    id: Mapped[_Serial]
    repository_id: Mapped[_RepositoryId]
    number: Mapped[int]
    title: Mapped[str] = mapped_column(default="")
    head: Mapped[str]
    shadow: Mapped[bool] = mapped_column(default=False)
    confident: Mapped[bool]
    thumbs_up: Mapped[int] = mapped_column(default=0)
    thumbs_down: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=now)
    suggestions: Mapped[list["Suggestion"]] = relationship(
        cascade="all, delete-orphan", order_by="Suggestion.rank"
    )


class Suggestion(Table):
    __tablename__ = "suggestions"

    id: Mapped[_Serial]
    triage_id: Mapped[int] = mapped_column(
        _KEY, ForeignKey("triages.id", ondelete="CASCADE"), index=True
    )
    rank: Mapped[int]
    path: Mapped[str]
    probability: Mapped[float]
    listed: Mapped[bool] = mapped_column(default=False)  # in the comment, shadow mode or not
    hit: Mapped[bool | None]  # whether the fix changed this file; None until a fix is known
    symbols: Mapped[list[Any]]
    reasons: Mapped[list[Any]]


class FixedIssue(Table):
    """A closed issue, and the commit on the default branch that closed it."""

    __tablename__ = "fixed_issues"

    repository_id: Mapped[_RepositoryId] = mapped_column(primary_key=True)
    number: Mapped[_GitHubId]
    title: Mapped[str]
    body: Mapped[str]
    commit: Mapped[str]
    paths: Mapped[list[Any]]
