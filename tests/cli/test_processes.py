"""A command that is run from a shell forks its model and its helpers. Nothing else may differ."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from ml.neural.cards import SHIPPED
from tests.support.processes import RISKLINE, environment, family, wait_for
from tests.support.repos import Repo
from tests.support.slips import JAVA, PYTHON

PADDING = "# a long comment\n" * 3000  # so that a few files fill several lots


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("project"))
    history = [(30, "Start", {"A.java": JAVA})]
    for n in range(40):
        history.append((20, "Add", {f"m{n}.py": PYTHON.replace("+=", "=", n % 2) + PADDING}))
        history += [(1, "Fix the total", {f"m{n}.py": PYTHON + PADDING})] * (n % 4 == 1)
    repo.import_history(history)
    return repo


@pytest.fixture
def start(project, tmp_path):
    def started(command, *arguments, **settings):
        return subprocess.Popen(
            [*RISKLINE, command, "--repo", project.path, "--format", "json", *arguments],
            env=environment({"home": tmp_path / "home", **settings}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return started


def roughly(text):
    return json.loads(text, parse_float=lambda number: pytest.approx(float(number), abs=1e-3))


@pytest.mark.parametrize(
    "arguments",
    [
        ("review", "--base", "HEAD~50", "--all-lines"),
        ("scan", "--all-lines"),
        ("backtest",),
        ("locate", "--title", "total_size raises ValueError for a folder"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_the_result_is_that_of_one_process(riskline, project, start, arguments):
    def comparable(result):
        """Copies tie, so their order among the best is open."""
        return {key: value for key, value in result.items() if key not in ("findings", "files")}

    out, err = start(*arguments).communicate()

    alone = riskline(*arguments, "--repo", project.path, "--format", "json").json()
    assert (comparable(alone), err) == (comparable(roughly(out)), "")
    for key in alone.keys() & {"findings", "files"}:
        chances = ([item["probability"] for item in r[key]] for r in (alone, roughly(out)))
        assert next(chances) == next(chances) != []


@pytest.mark.parametrize("command", ["scan", "backtest"])
def test_damaged_weights_are_named(start, tmp_path, command):
    folder = shutil.copytree(SHIPPED, tmp_path / "weights")
    (folder / "bugsplorer.safetensors").write_bytes(b"")

    process = start(command, models=folder)

    assert process.communicate()[1].startswith(f"riskline: cannot load Bugsplorer from {folder}")
    assert process.returncode == 1


def has_torch(pid):
    with suppress(OSError):  # a git that has ended
        return "libtorch" in Path(f"/proc/{pid}/maps").read_text()


def forks_of(process):
    """Waits for the first, which is the model's."""
    return wait_for(lambda: family(process.pid)[1:], "a fork")


def test_a_model_that_is_killed_is_an_error(start):
    process = start("scan")

    os.kill(forks_of(process)[0], signal.SIGKILL)

    assert "a helper process has died" in process.communicate()[1]
    assert process.returncode == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_fork_outlives_its_command(start, ending):
    process = start("scan")
    [model, *_] = forks_of(process)
    wait_for(lambda: has_torch(model), "torch")

    process.send_signal(ending)

    # The pipes stay open for as long as any fork lives.
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode


def test_pressing_ctrl_c_twice_ends_a_backtest(start):
    process = start("backtest")
    wait_for(lambda: any(map(has_torch, family(process.pid))), "torch")

    for _ in range(2):
        process.send_signal(signal.SIGINT)
        time.sleep(0.1)

    process.communicate(timeout=60)
    assert process.returncode
