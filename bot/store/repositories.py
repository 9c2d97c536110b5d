"""Repositories and installations coming and going."""

from sqlalchemy import Engine

from bot.github import objects
from bot.store.database import upsert
from bot.store.tables import Repository


def remember(engine: Engine, installation_id: int, *repositories: objects.Repository) -> None:
    """As GitHub has just described them."""
    with engine.begin() as connection:
        for repository in repositories:
            described = repository.model_dump(include={"id", "full_name", "archived"})
            upsert(connection, Repository, installation_id=installation_id, **described)
