"""Deliveries and jobs, repositories, and what was said of them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_TYPES: dict[str, Any] = {
    "serial": sa.BigInteger().with_variant(sa.Integer, "sqlite"),
    "integer": sa.BigInteger(),
    "real": sa.Double(),
    "boolean": sa.Boolean(),
    "text": sa.Text(),
    "time": sa.DateTime(timezone=True),
    "json": sa.JSON(),
}


def _table(name: str, key: str, *constraints: Any, **columns: str) -> None:
    """Columns are listed under their type. One that ends in ? may be null."""
    op.create_table(
        name,
        *(
            sa.Column(
                column.rstrip("?"),
                _TYPES[kind],
                nullable=column.endswith("?"),
                autoincrement=kind == "serial" and column == key,
            )
            for kind, listed in columns.items()
            for column in listed.split()
        ),
        sa.PrimaryKeyConstraint(*key.split(), name=f"pk_{name}"),
        *constraints,
    )


def _belongs_to(table: str, column: str = "repository_id", parent: str = "repositories") -> Any:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=name, ondelete="CASCADE")


def upgrade() -> None:
    running = sa.text("state = 'running'")
    _table(
        "deliveries",
        "guid",
        sa.Index("ix_deliveries_received_at", "received_at"),
        text="guid event",
        time="received_at",
    )
    _table(
        "jobs",
        "id",
        sa.Index("ix_jobs_delivery", "delivery"),
        sa.Index("ix_jobs_state", "state", "lane"),
        sa.Index(
            "ix_jobs_running", "lock", unique=True, postgresql_where=running, sqlite_where=running
        ),
        serial="id",
        integer="installation_id repository_id number attempts",
        text="delivery? kind repository detail lane lock state holder? outcome?",
        time="not_before? created_at started_at? finished_at?",
    )
    _table(
        "installations",
        "id",
        integer="id",
        text="account",
        boolean="suspended",
        json="config?",
        time="served_at? limited_until? config_read_at?",
    )
    _table(
        "repositories",
        "id",
        sa.Index("ix_repositories_installation_id", "installation_id"),
        integer="id installation_id",
        text="full_name indexed_commit?",
        boolean="archived",
        json="config?",
        real="shift fix_rate?",
        time="indexed_at? linked_at? calibrated_at? created_at",
    )
    _table(
        "threads",
        "repository_id number",
        _belongs_to("threads"),
        integer="repository_id number comment_id?",
        text="merge_commit?",
        boolean="paused is_new",
        json="labels",
        time="paused_at? merged_at?",
    )
    _table(
        "reviews",
        "id",
        _belongs_to("reviews"),
        sa.Index("ix_reviews_head", "repository_id", "number", "head", unique=True),
        serial="id",
        integer="repository_id number lines_scored",
        text="title base head",
        boolean="shadow has_history",
        json="files skipped",
        time="created_at",
    )
    _table(
        "findings",
        "id",
        _belongs_to("findings", "review_id", "reviews"),
        sa.Index("ix_findings_review_id", "review_id"),
        serial="id review_id",
        integer="start_line end_line",
        text="path kind",
        real="probability",
        boolean="inline",
        json="reasons",
    )
    _table(
        "flags",
        "id",
        _belongs_to("flags"),
        sa.Index("ix_flags_pull", "repository_id", "number"),
        serial="id",
        integer="repository_id number comment_id? start_line end_line thumbs_up thumbs_down",
        text="path kind fingerprint standing fixed_by?",
        real="probability",
        boolean="changed_before_merge?",
        time="created_at",
    )
    _table(
        "triages",
        "id",
        _belongs_to("triages"),
        sa.Index("ix_triages_issue", "repository_id", "number", unique=True),
        serial="id",
        integer="repository_id number thumbs_up thumbs_down",
        text="title head",
        boolean="shadow confident",
        time="created_at",
    )
    _table(
        "suggestions",
        "id",
        _belongs_to("suggestions", "triage_id", "triages"),
        sa.Index("ix_suggestions_triage_id", "triage_id"),
        serial="id triage_id",
        integer="rank",
        text="path",
        real="probability",
        boolean="listed hit?",
        json="symbols reasons",
    )
    _table(
        "fixed_issues",
        "repository_id number",
        _belongs_to("fixed_issues"),
        integer="repository_id number",
        text="title body commit",
        json="paths",
    )
