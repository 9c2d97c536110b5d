"""The fault run in short, with short timeouts."""

import pytest

from benchmarks.faults.run import broken_promises, fault_run
from tests.support.needs import program
from tests.support.servers import postgres_program


@pytest.mark.parametrize("embedded", [False, True], ids=["postgres and redis", "embedded"])
def test_nothing_is_lost_or_repeated(tmp_path, embedded):
    if not embedded:
        program("redis-server")
        program(postgres_program("initdb"))

    figures = fault_run(tmp_path, 36, 0, embedded=embedded, github_timeout=3, redelivery_seconds=5)

    print(figures, (tmp_path / "log").read_text())
    assert broken_promises(figures) == []
    assert (figures["faults never met"], figures["interrupted jobs"] > 0) == (0, True)
