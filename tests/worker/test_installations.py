from datetime import timedelta

import pytest
from sqlalchemy import update

from bot.hints import Lane
from bot.store.rows import execute
from bot.store.tables import Delivery, Installation, Job, Repository, Review, Table, now
from tests.fake_github import Fault
from tests.support.shop import BODY, TITLE
from worker.caches import Caches


@pytest.fixture
def sync(worker, github):
    def tell(action="created", name="installation", installation=github.installation):
        return worker.receive(github.events.of_installation(name, installation, action))

    return tell


def names(worker):
    return [repository.full_name for repository in worker.rows(Repository)]


def traces(worker, repository):
    """The tables and folders that still hold something of it."""
    Caches(worker.settings, worker.database).tidy()
    with worker.database.connect() as connection:
        dumps = {
            t.name: repr(connection.execute(t.select()).all()) for t in Table.metadata.sorted_tables
        }
    signs = (str(repository.id), repository.full_name, "retry.py", "invoice.py")
    folders = [f.name for f in worker.settings.home.glob(f"repositories/{repository.id}")]
    return {name for name, dump in dumps.items() if any(s in dump for s in signs)} | set(folders)


def test_installing_indexes_each_repository_even_an_empty_one(shop, hosted, worker, github, sync):
    empty = github.host(shop.path, "acme/empty")
    github.host(shop.path, "acme/archive").archived = True

    sync()
    worker.run(Lane.SLOW)

    assert [r.indexed_commit for r in worker.rows(Repository)] == [shop.fix, None, None]
    assert {job.state for job in worker.rows(Job)} == {"done"}
    assert worker.handle(empty.open_issue(TITLE)).outcome == "skipped: the repository is empty"


@pytest.mark.parametrize("how", ["uninstalled", "removed", "no longer allowed", "in silence"])
def test_leaving_deletes_every_row_and_file(shop, hosted, pull, worker, github, sync, how):
    worker.handle(pull)
    worker.handle(hosted.open_issue(TITLE, BODY))
    github.host(shop.path, "other/shop", other := github.install("other"))
    sync(installation=other)
    assert traces(worker, hosted) >= {"jobs", "flags", "findings", "suggestions", str(hosted.id)}

    if how == "removed":
        hosted.installation = None
        sync("removed", "installation_repositories")
    elif how == "no longer allowed":
        worker.settings.allowed_accounts = {"other"}
        assert "not in RISKLINE_ALLOWED_ACCOUNTS" in worker.handle(pull).outcome
        worker.upkeep()
    else:
        github.installations.remove(github.installation)
        sync("deleted") if how == "uninstalled" else worker.upkeep()

    assert (traces(worker, hosted), names(worker)) == (set(), ["other/shop"])


def test_a_late_or_false_word_of_leaving_deletes_nothing(hosted, worker, github, sync):
    sync()
    sync("deleted")
    github.faults += [Fault("GET /app", 404), Fault("GET /app", 404)]  # as from a wrong address

    assert (sync("deleted").state, names(worker)) == ("failed", ["acme/shop"])


def test_a_suspended_installation_is_left_alone_but_kept(hosted, pull, worker, github, sync):
    worker.learn(hosted)
    github.installation.suspended = True
    sync("suspend")

    assert worker.handle(pull).outcome == "skipped: the installation is suspended"
    assert ([i.suspended for i in worker.rows(Installation)], names(worker)) == (
        [True],
        ["acme/shop"],
    )

    github.installation.suspended = False
    sync("unsuspend")
    assert worker.handle(pull).outcome == "posted 1 comment"


def test_an_archived_repository_is_left_alone(hosted, pull, worker):
    hosted.archived = True

    assert worker.handle(pull).outcome == "skipped: the repository is archived"


@pytest.mark.parametrize("name_is_reused", [False, True])
def test_a_rename_after_the_event_is_followed(shop, hosted, pull, worker, github, name_is_reused):
    event = github.events.of_subject(pull)
    hosted.rename("acme/store")
    if name_is_reused:
        github.host(shop.path, "acme/shop")

    worker.receive(event)

    assert "/acme/store/commit/" in pull.review_comments[0]["body"]
    assert names(worker) == ["acme/store"]


def test_a_transferred_repository_keeps_its_record(hosted, pull, worker, github, sync):
    worker.handle(pull)
    hosted.rename("other/shop")
    hosted.installation = github.install("other")

    worker.receive(github.events.of_repository("repository", hosted, "transferred"))
    sync("removed", "installation_repositories")

    assert (names(worker), len(worker.rows(Review))) == (["other/shop"], 1)
    assert worker.handle(pull).outcome == "stored; nothing new to say"


@pytest.mark.parametrize("worker_database", ["sqlite", "postgres"], indirect=True)
def test_old_deliveries_jobs_and_code_expire_but_unfinished_work_does_not(pull, worker, github):
    old, long_ago = worker.handle(pull), now() - timedelta(days=31)
    github.faults.append(Fault("GET .*/pulls/1$", 500))
    waiting = worker.handle(pull)
    execute(
        worker.database,
        update(Delivery).values(received_at=long_ago),
        update(Job).filter_by(id=old.id).values(finished_at=long_ago),
        update(Job)
        .filter_by(id=waiting.id)
        .values(created_at=long_ago, not_before=now() + timedelta(1)),
        update(Review).values(created_at=long_ago),
    )
    recent = worker.store(("ping", {}))

    worker.upkeep()

    assert [delivery.guid for delivery in worker.rows(Delivery)] == [recent]
    assert [job.id for job in worker.rows(Job, kind="review")] == [waiting.id]
    assert [(r.files, bool(r.findings)) for r in worker.rows(Review)] == [([], True)]
