"""Deliveries, reviews and triages."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_TIME = sa.DateTime(timezone=True)


def _table(
    name: str, *constraints: Any, optional: dict[str, Any] | None = None, **required: Any
) -> None:
    """The first column is the primary key."""
    op.create_table(
        name,
        *(sa.Column(column, kind, nullable=False) for column, kind in required.items()),
        *(sa.Column(column, kind) for column, kind in (optional or {}).items()),
        sa.PrimaryKeyConstraint(next(iter(required)), name=f"pk_{name}"),
        *constraints,
    )


def _belongs_to(table: str, column: str, parent: str) -> tuple[Any, ...]:
    name = f"{table}_{column}"
    return (
        sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=f"fk_{name}", ondelete="CASCADE"),
        sa.Index(f"ix_{name}", column),
    )


def upgrade() -> None:
    key = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    running = sa.text("state = 'running'")
    subject: dict[str, Any] = {
        "repository_id": sa.BigInteger,
        "repository": sa.Text,
        "number": sa.BigInteger,
    }
    _table(
        "deliveries",
        sa.Index("ix_deliveries_due", "state", "due_at"),
        sa.Index(
            "ix_deliveries_running",
            "repository_id",
            "number",
            unique=True,
            postgresql_where=running,
            sqlite_where=running,
        ),
        guid=sa.Text,
        event=sa.Text,
        received_at=_TIME,
        state=sa.Text,
        attempts=sa.BigInteger,
        due_at=_TIME,
        optional={
            "job": sa.Text,
            "installation_id": sa.BigInteger,
            **subject,
            "not_before": _TIME,
            "outcome": sa.Text,
        },
    )
    _table(
        "reviews",
        sa.Index("ix_reviews_head", "repository_id", "number", "head", unique=True),
        id=key,
        **subject,
        base=sa.Text,
        head=sa.Text,
        lines_scored=sa.BigInteger,
        skipped=sa.JSON,
        created_at=_TIME,
    )
    _table(
        "findings",
        *_belongs_to("findings", "review_id", "reviews"),
        id=key,
        review_id=key,
        path=sa.Text,
        start_line=sa.BigInteger,
        end_line=sa.BigInteger,
        kind=sa.Text,
        probability=sa.Double,
        inline=sa.Boolean,
        reasons=sa.JSON,
    )
    _table(
        "triages",
        sa.Index("ix_triages_issue", "repository_id", "number", unique=True),
        id=key,
        **subject,
        head=sa.Text,
        confident=sa.Boolean,
        created_at=_TIME,
    )
    _table(
        "suggestions",
        *_belongs_to("suggestions", "triage_id", "triages"),
        id=key,
        triage_id=key,
        rank=sa.BigInteger,
        path=sa.Text,
        probability=sa.Double,
        symbols=sa.JSON,
        reasons=sa.JSON,
    )
