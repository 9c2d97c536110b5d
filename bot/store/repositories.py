"""Repositories coming and going, and old rows expiring."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import Engine, Text, cast, delete, update

from bot.github import objects
from bot.store.database import upsert
from bot.store.rows import execute
from bot.store.tables import Delivery, Installation, Job, Repository, Review, State, now


def remember(engine: Engine, installation_id: int, *repositories: objects.Repository) -> None:
    """As GitHub has just described them."""
    with engine.begin() as connection:
        for repository in repositories:
            described = repository.model_dump(include={"id", "full_name", "archived"})
            upsert(connection, Repository, installation_id=installation_id, **described)


def forget(engine: Engine, installation_id: int, ids: Collection[int] | None = None) -> None:
    """All that is stored of these repositories, or of the whole installation.

    One that has since been transferred to another installation stays.
    """
    jobs = delete(Job).where(Job.installation_id == installation_id, Job.repository_id != 0)
    rows = delete(Repository).filter_by(installation_id=installation_id)
    if ids is None:
        execute(engine, jobs, rows, delete(Installation).filter_by(id=installation_id))
    else:
        execute(engine, jobs.where(Job.repository_id.in_(ids)), rows.where(Repository.id.in_(ids)))


def expire(engine: Engine, days: int) -> None:
    """Work that is not finished stays, however old. So do findings and their outcomes."""
    oldest = now() - timedelta(days=days)
    with_code = cast(Review.files, Text) != "[]"
    execute(
        engine,
        delete(Delivery).where(Delivery.received_at < oldest),
        delete(Job).where(Job.state.in_([State.DONE, State.FAILED]), Job.finished_at < oldest),
        update(Review).where(Review.created_at < oldest, with_code).values(files=[]),
    )
