"""Connecting to the database, and bringing its schema up to date."""

import sqlite3

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from bot.errors import SettingsError
from bot.settings import Settings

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
        )
    if url.get_backend_name() != "sqlite":
        raise SettingsError("RISKLINE_DATABASE_URL must start with postgresql:// or sqlite://")
    engine = create_engine(url, connect_args={"timeout": 8})
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("pragma journal_mode = wal")  # the receiver writes while the worker reads
    connection.execute("pragma foreign_keys = on")


def migrate(engine: Engine) -> None:
    """One transaction under a lock, so that processes which start together do not collide."""
    config = Config()
    config.set_main_option("script_location", "migrations:")
    try:
        with engine.begin() as connection:
            if engine.dialect.name == "postgresql":
                connection.execute(text(f"select pg_advisory_xact_lock({_MIGRATION_LOCK})"))
            else:
                connection.execute(text("begin immediate"))
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except DBAPIError as error:
        raise SettingsError(f"cannot use the database {engine.url}: {error.orig}") from None
    except CommandError as error:
        raise SettingsError(f"the database is from a later version of Riskline: {error}") from None
