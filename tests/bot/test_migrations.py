import multiprocessing
from datetime import datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import JSON, MetaData, select
from sqlalchemy.orm import Session

from bot.store.database import migrate
from bot.store.tables import Table, now

SAMPLES = {int: 1, float: 0.5, bool: True, str: "größe", datetime: now()}


def revisions():
    config = Config()
    config.set_main_option("script_location", "migrations:")
    return [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]


def differences(engine):
    with engine.connect() as connection:
        return compare_metadata(MigrationContext.configure(connection), Table.metadata)


@pytest.mark.parametrize("revision", revisions())
def test_every_schema_is_upgraded_with_its_rows(empty_database, revision):
    migrate(empty_database, revision)
    old = MetaData()
    old.reflect(empty_database, only=lambda name, _: name != "alembic_version")
    with empty_database.begin() as connection:
        for table in old.sorted_tables:
            row = {
                c.name: [] if isinstance(c.type, JSON) else SAMPLES[c.type.python_type]
                for c in table.columns
            }
            connection.execute(table.insert(), row)

    migrate(empty_database)

    assert differences(empty_database) == []
    with Session(empty_database) as session:
        kept = [m for m in Table.registry.mappers if m.local_table.name in old.tables]
        assert [len(session.scalars(select(m)).all()) for m in kept] == [1] * len(old.tables)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_processes_may_migrate_a_new_database_at_once(empty_database):
    forking = multiprocessing.get_context("fork")
    together = forking.Barrier(4)

    def start():
        together.wait()
        migrate(empty_database)

    processes = [forking.Process(target=start) for _ in range(4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()

    assert [process.exitcode for process in processes] == [0] * 4
    assert differences(empty_database) == []
