import os

import pytest

from ml import cores


@pytest.mark.parametrize(
    ("quota", "expected"), [(None, 16), ("max 100000\n", 16), ("150000 100000\n", 2)]
)
def test_a_container_counts_only_the_cores_that_it_may_use(tmp_path, monkeypatch, quota, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))
    monkeypatch.setattr(cores, "_QUOTA", tmp_path / "cpu.max")
    if quota:
        (tmp_path / "cpu.max").write_text(quota)

    assert cores.cores() == expected
