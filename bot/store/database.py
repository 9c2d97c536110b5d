"""Connecting to the database, and bringing its schema up to date."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from bot.errors import SettingsError
from bot.settings import Settings
from bot.store.tables import Table

_MIGRATION_LOCK = 0x7269736B  # any number that all our processes agree on


def connect(settings: Settings) -> Engine:
    if settings.database_url is None:
        url = URL.create("sqlite", database=str(settings.folder() / "riskline.db"))
    else:
        try:
            url = make_url(settings.database_url.get_secret_value())
        except (ArgumentError, ValueError):
            raise SettingsError("RISKLINE_DATABASE_URL is not a database URL") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 5},
            pool_pre_ping=True,
            hide_parameters=True,  # or an error would quote private code
        )
    if url.get_backend_name() != "sqlite":
        raise SettingsError("RISKLINE_DATABASE_URL must start with postgresql:// or sqlite://")
    engine = create_engine(url, connect_args={"timeout": 8}, hide_parameters=True)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("pragma foreign_keys = on")


def upsert(connection: Connection, table: type[Table], **values: Any) -> None:
    """Insert a row, or set these columns of the one with the same key."""
    dialect = postgresql if connection.dialect.name == "postgresql" else sqlite
    inserting = dialect.insert(table).values(values)
    connection.execute(
        inserting.on_conflict_do_update(index_elements=table.__table__.primary_key, set_=values)
    )


@contextmanager
def _alone(engine: Engine) -> Iterator[Connection]:
    with engine.begin() as connection:
        if engine.dialect.name == "postgresql":
            connection.execute(text(f"select pg_advisory_xact_lock({_MIGRATION_LOCK})"))
        else:
            # SQLite does not wait for its own lock to change the journal, so this one is needed.
            with open(f"{engine.url.database}.lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                connection.execute(text("pragma journal_mode = wal"))  # readers block no writer
            connection.execute(text("begin immediate"))
        yield connection


def _alembic() -> Config:
    config = Config()
    config.set_main_option("script_location", "migrations:")
    return config


def is_up_to_date(engine: Engine) -> bool:
    with engine.connect() as connection:
        current = MigrationContext.configure(connection).get_current_revision()
    return current == ScriptDirectory.from_config(_alembic()).get_current_head()


def migrate(engine: Engine, revision: str = "head") -> None:
    """One transaction under a lock, so that processes which start together do not collide."""
    config = _alembic()
    try:
        with _alone(engine) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
    except DBAPIError as error:
        raise SettingsError(f"cannot use the database {engine.url}: {error.orig}") from None
    except CommandError as error:
        raise SettingsError(f"the database is from a later version of Riskline: {error}") from None
