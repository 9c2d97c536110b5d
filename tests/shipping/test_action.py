"""The action's review step, run by bash as a runner would run it, with no token."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from huggingface_hub.constants import HF_HUB_CACHE

from tests.support.repos import run_git

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}


@pytest.fixture
def review(shop, tmp_path):
    """Runs it on a fork's pull request, which tries to turn the review off."""
    head = shop.propose(files={".github/riskline.yml": "ignore: ['*']"})
    shop.git("checkout", "--quiet", "--detach", "main")
    shop.git("update-ref", "refs/pull/1/head", head)
    tool = tmp_path / "riskline/tool"
    tool.mkdir(parents=True)
    (tool / "bin").symlink_to(Path(sys.executable).parent)
    (tool / "hub").symlink_to(HF_HUB_CACHE)

    def run(*fetch_options, **given):
        workspace = tmp_path / "workspace"
        run_git(tmp_path, "init", "--quiet", workspace)
        refs = ("refs/heads/main:refs/remotes/origin/main", "refs/pull/1/head")
        run_git(workspace, "fetch", "--quiet", *fetch_options, f"file://{shop.path}", *refs)
        run_git(workspace, "checkout", "--quiet", head)
        inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()}
        inputs |= {"base": "origin/main", "head": head, **given}
        env = {
            name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", value)[1]]
            for name, value in STEPS["review"]["env"].items()
        }
        runner = {
            "RUNNER_TEMP": tmp_path,
            "GITHUB_WORKSPACE": workspace,
            "GITHUB_OUTPUT": tmp_path / "output",
            "GITHUB_STEP_SUMMARY": tmp_path / "summary",
            "GITHUB_SERVER_URL": "https://github.example",
            "GITHUB_REPOSITORY": "acme/shop",
        }
        script = ["bash", "-eo", "pipefail", "-c", STEPS["review"]["run"]]
        return subprocess.run(
            script, cwd=ROOT, env=os.environ | env | runner, capture_output=True, text=True
        )

    run.head = head
    return run


def test_it_annotates_summarises_gates_and_leaves_an_index_to_cache(review, tmp_path):
    done = review(**{"fail-above": "0%"})

    assert done.returncode == 3, done.stderr
    assert done.stdout.startswith("::error file=shop/retry.py,line=")
    link = f"https://github.example/acme/shop/blob/{review.head}/shop/retry.py#L"
    assert link in (tmp_path / "summary").read_text()
    assert (tmp_path / "output").read_text() == "done=true\n"
    cached = STEPS["index"]["with"]["path"].replace("${{ runner.temp }}", str(tmp_path))
    assert list(Path(cached).rglob("*.npz"))


def test_a_shallow_checkout_is_told_what_to_change(review):
    done = review("--depth=1")

    assert (done.returncode, "fetch-depth: 0" in done.stdout) == (1, True)


def test_no_expression_reaches_a_script_and_other_actions_are_pinned():
    steps = ACTION["runs"]["steps"]

    assert [step["name"] for step in steps if "${{" in step.get("run", "")] == []
    assert all(re.search("@[0-9a-f]{40}$", step["uses"]) for step in steps if "uses" in step)
