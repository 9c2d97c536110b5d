import json
import uuid

import pytest
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from bot.events import read_event
from bot.github.app import GitHubApp
from bot.hints import Lane
from bot.settings import Settings
from bot.store.database import connect, migrate
from bot.store.tables import Installation, Job
from worker.context import Services
from worker.jobs import run_next


class Worker:
    """The jobs, run in this process against the fake GitHub, real git and SQLite."""

    def __init__(self, github, services):
        self.github, self.services = github, services
        self.session = Session(services.database)

    def store(self, subject, action="opened"):
        event, payload = self.github.show.event(subject, action)
        guid, hint = str(uuid.uuid4()), read_event(event, json.dumps(payload).encode())
        self.services.jobs.store(guid, event, [hint])
        return guid

    def run(self, guid):
        """At once, however long the job was put off for. Gives the delivery's row."""
        self.session.execute(update(Job).values(not_before=None))
        self.session.execute(update(Installation).values(limited_until=None))
        self.session.commit()
        run_next(self.services, Lane.FAST)
        return self.session.scalar(select(Job).filter_by(delivery=guid))

    def handle(self, subject, action="opened"):
        return self.run(self.store(subject, action))

    def rows(self, table):
        return self.session.scalars(select(table)).all()


@pytest.fixture
def worker(github, scorer, locator, tmp_path):
    settings = Settings(**github.settings, home=tmp_path / "home")
    database = connect(settings)
    migrate(database)
    app = GitHubApp(settings, write_spacing=0)
    worker = Worker(github, Services(settings, database, app))
    worker.services.scorer, worker.services.locator = scorer, locator
    with worker.session:
        yield worker


@pytest.fixture
def configure(shop, hosted):
    def commit_to_main(text):
        shop.git("checkout", "--quiet", "main")
        hosted.push(shop.commit("Configure", {".github/riskline.yml": text}))

    return commit_to_main
