"""Checks of the database, the broker and the queue."""

from collections.abc import Iterator
from datetime import timedelta

from kombu.exceptions import OperationalError
from redis import RedisError
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from bot.doctor.diagnosis import Diagnosis, broken, doubtful, fine, skipped
from bot.errors import SettingsError
from bot.hints import Lane
from bot.queue import celery_app
from bot.settings import Settings
from bot.store.database import connect, is_up_to_date
from bot.store.jobs import Jobs
from bot.store.tables import State, now

_OLDEST_REDIS = (6, 2)  # that kombu can use
_LONG_WAIT = {Lane.FAST: timedelta(minutes=5), Lane.SLOW: timedelta(hours=2)}


def check_services(settings: Settings) -> Iterator[tuple[str, Diagnosis]]:
    engine, database = _database(settings)
    yield "database", database
    yield "broker", _broker(settings)
    yield "jobs", _jobs(Jobs(engine)) if engine else skipped("it needs the database")


def _database(settings: Settings) -> tuple[Engine | None, Diagnosis]:
    variable = "RISKLINE_DATABASE_URL" if settings.database_url else "RISKLINE_HOME"
    try:
        engine = connect(settings)
        if is_up_to_date(engine):
            return engine, fine(f"{engine.url} is up to date")
    except SettingsError as error:
        return None, broken(str(error), f"Correct {variable}.")
    except DBAPIError as error:
        said = " ".join(str(error.orig).split())
        return None, broken(f"{engine.url}: {said}", f"Start it, or correct {variable}.")
    return None, broken(f"{engine.url} lacks this version's schema", "Run `riskline migrate`.")


def _broker(settings: Settings) -> Diagnosis:
    if not settings.broker_url:
        return fine("embedded: `riskline serve` runs the workers")
    try:
        with celery_app(settings).connection_for_write() as connection:
            version = str(connection.default_channel.client.info("server")["redis_version"])
    except (OperationalError, RedisError, ValueError) as error:
        return broken(str(error), "Start Redis, or correct RISKLINE_BROKER_URL.")
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_REDIS:
        return broken(f"Redis {version} is too old", "Use Redis 6.2 or later.")
    if not settings.database_url:
        remedy = "Set RISKLINE_DATABASE_URL to Postgres, unless all processes share one home."
        return doubtful(f"Redis {version} answers, but the database is a local file", remedy)
    return fine(f"Redis {version} answers")


def _jobs(jobs: Jobs) -> Diagnosis:
    for lane, (count, since) in jobs.waiting().items():
        if now() - since > _LONG_WAIT[lane]:
            finding = f"{count:,} on the {lane} queue, waiting since {since:%F %H:%M %Z}"
            return broken(finding, "Start a worker for that queue, or add more.")
    if failed := jobs.count(State.FAILED):
        return doubtful(f"{failed:,} failed", "See `riskline jobs list`, or the dashboard.")
    return fine("none is overdue or has failed")
