import json
import uuid

import pytest
from sqlalchemy import select, update
from sqlalchemy.orm import Session, selectinload, undefer

from bot.events import read_event
from bot.github.app import GitHubApp
from bot.hints import Hint, Kind, Lane
from bot.settings import Settings
from bot.store.database import connect, migrate
from bot.store.rows import execute
from bot.store.tables import Installation, Job
from tests.support.shop import LOUD
from worker.context import Services
from worker.jobs import run_next


class Worker:
    """The jobs, run in this process against the fake GitHub, real git and a real database."""

    def __init__(self, github, services):
        self.github, self.services = github, services
        self.database, self.settings = services.database, services.settings

    def store(self, event):
        (name, payload), guid = event, str(uuid.uuid4())
        self.services.jobs.store(guid, name, read_event(name, json.dumps(payload).encode()))
        return guid

    def run(self, *lanes):
        """All that is ready, on the fast lane unless told."""
        while any(run_next(self.services, lane) for lane in lanes or [Lane.FAST]):
            pass

    def retry(self, job):
        """At once, however long it was put off for. Gives its row afresh."""
        waits = update(Job).values(not_before=None), update(Installation).values(limited_until=None)
        execute(self.database, *waits)
        self.run()
        return self.rows(Job, id=job.id)[0]

    def receive(self, event, *lanes):
        """Gives the row of the event's job, if it asks for one."""
        guid = self.store(event)
        self.run(*lanes)
        return next(iter(self.rows(Job, delivery=guid)), None)

    def handle(self, subject, action="opened", **more):
        return self.receive(self.github.events.of_subject(subject, action, **more))

    def say(self, subject, text, author="maintainer", under=None):
        comment = subject.reply(under, text, author) if under else subject.comment(text, author)
        self.receive(self.github.events.of_comment(subject, comment))
        return comment

    def learn(self, repository):
        return self.receive(self.github.events.of_push(repository), *Lane)

    def upkeep(self):
        self.services.jobs.add(Hint(Kind.UPKEEP))
        self.run(*Lane)

    def rows(self, table, **equal):
        query = select(table).filter_by(**equal).options(selectinload("*"), undefer("*"))
        with Session(self.database) as session:
            return session.scalars(query.order_by(*table.__table__.primary_key)).all()


@pytest.fixture
def worker_database(request, tmp_path):
    """SQLite, unless a test's parameters ask for Postgres."""
    on_postgres = getattr(request, "param", "") == "postgres"
    url = request.getfixturevalue("postgres_url") if on_postgres else None
    database = connect(Settings(home=tmp_path / "home", database_url=url))
    migrate(database)
    yield database
    database.dispose()


@pytest.fixture
def worker(github, scorer, locator, worker_database, tmp_path):
    settings = Settings(**github.settings, home=tmp_path / "home")
    services = Services(settings, worker_database, GitHubApp(settings, write_spacing=0))
    services.scorer, services.locator = scorer, locator
    return Worker(github, services)


@pytest.fixture
def configure(shop, hosted):
    def commit_to_main(text, path=".github/riskline.yml"):
        shop.git("checkout", "--quiet", "main")
        hosted.push(shop.commit("Configure", {path: text}))

    return commit_to_main


@pytest.fixture
def pull(shop, hosted, configure):
    """It rewrites a line that was once fixed, and earns one comment."""
    configure(LOUD)
    return hosted.open_pull(shop.propose())
