"""SARIF, workflow commands and the gate."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest

from tests.support.needs import variable

AWKWARD_PATH = "a b,line=9::%0A##[error]\n::error::é#.py"
AWKWARD_TITLE = "Fix [it](https://example.com) {0} ##[add-mask]x %0A \\"


@pytest.fixture(autouse=True)
def outside_actions(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


@pytest.fixture
def awkward(repo):
    """A change to a line that was fixed, where the path and the fix's title look like markup."""
    repo.commit("Start", {AWKWARD_PATH: "def half(n):\n    return n / 3\n", "{0}[a](b).png": b"\0"})
    repo.edit(AWKWARD_TITLE, AWKWARD_PATH, "n / 3", "n / 2", days_later=20)
    repo.write({"{0}[a](b).png": b"\0\0"})
    repo.edit("Round", AWKWARD_PATH, "n / 2", "n // 2")
    return repo


def commands(output):
    """As the runner reads them (ActionCommand.cs): `::name` opens a line, `##[` may be anywhere."""
    found = []
    for line in output.splitlines():
        if command := re.fullmatch(r"\s*::(\S+?)(?: (.*?))?::(.*)", line):
            pairs = (pair.split("=", 1) for pair in command[2].split(","))
            found.append((command[1], {k: unquote(v) for k, v in pairs}, unquote(command[3])))
        else:
            assert "##[" not in line
    return [command for command in found if "slip" not in command[1]["title"]]


def results(riskline, repo, *arguments):
    [run] = riskline(*arguments, "--repo", repo.path, "--format", "sarif").json()["runs"]
    return [result for result in run["results"] if result["ruleId"] == "risk"]


@pytest.mark.parametrize("arguments", [("review",), ("scan",), ("review", "--base", "HEAD")])
def test_sarif_validates(riskline, awkward, arguments):
    schema = json.loads(Path(variable("RISKLINE_TEST_SARIF_SCHEMA")).read_text("utf-8-sig"))

    log = riskline(*arguments, "--repo", awkward.path, "--format", "sarif").json()

    jsonschema.validate(log, schema)
    [run] = log["runs"]
    assert bool(run["results"]) == (len(arguments) == 1)
    assert {r["ruleId"] for r in run["results"]} <= {
        r["id"] for r in run["tool"]["driver"]["rules"]
    }


def test_text_stays_text_in_sarif(riskline, awkward):
    [run] = riskline("review", "--repo", awkward.path, "--format", "sarif").json()["runs"]

    [result] = (result for result in run["results"] if result["ruleId"] == "risk")
    [skipped] = run["invocations"][0]["toolExecutionNotifications"]
    place, message = result["locations"][0]["physicalLocation"], result["message"]["text"]
    assert re.fullmatch(r"[\w%.]+", place["artifactLocation"]["uri"], re.ASCII)
    assert unquote(place["artifactLocation"]["uri"]) == AWKWARD_PATH
    assert place["region"] == {"startLine": 2, "endLine": 2}
    assert r"Fix \[it\](https://example.com) {{0}} ##\[add-mask\]x %0A \\" in message
    assert skipped["message"]["text"].startswith(r"Skipped {{0}}\[a\](b).png")


def test_fingerprints_outlast_a_move_and_tell_copies_apart(riskline, repo):
    def fingerprints(source):
        repo.commit("Change", {"a.py": source})
        found = results(riskline, repo, "scan")
        return {
            r["locations"][0]["physicalLocation"]["region"]["endLine"]: r["partialFingerprints"]
            for r in found
        }

    line = "def one(x): return x + 1\n"
    before = fingerprints(f"{line}\n\n{line}")
    moved = fingerprints(f"# A note\n\n{line}\n\n{line.replace(' + ', '+')}")
    changed = fingerprints(line.replace("1", "2"))

    assert before[1] != before[4]
    assert (moved[3], moved[6]) == (before[1], before[4])
    assert changed[1] not in before.values()


def test_text_stays_text_in_workflow_commands(riskline, awkward):
    out = riskline("review", "--repo", awkward.path, "--format", "github").out

    [(_, properties, message)] = commands(out)
    assert properties.keys() == {"file", "line", "endLine", "title"}
    assert (properties["file"], properties["line"]) == (AWKWARD_PATH.replace("\n", "\ufffd"), "2")
    assert AWKWARD_TITLE in message


def test_an_error_that_quotes_the_repository_is_one_command(riskline, shop):
    shop.write({".github/riskline.yml": '"a\\n::add-mask::x ##[group]": 1'})

    done = riskline("review", "--repo", shop.path, "--format", "github")

    [(name, _, message)] = commands(done.out + done.error)
    assert (done.status, name) == (1, "error")
    assert "unknown key" in message


@pytest.mark.parametrize(
    ("config", "arguments", "command", "level"),
    [
        ("{threshold: 1}", (), "notice", "note"),
        ("{threshold: 1}", ("--marked-only",), None, None),
        ("{threshold: 0}", ("--marked-only",), "warning", "warning"),
        ("{threshold: 1}", ("--marked-only", "--fail-above", "0"), "error", "error"),
    ],
)
def test_levels(riskline, awkward, config, arguments, command, level):
    awkward.write({".github/riskline.yml": f"review: {config}"})

    out = riskline("review", "--repo", awkward.path, "--format", "github", *arguments).out
    found = results(riskline, awkward, "review", *arguments)

    assert [name for name, *_ in commands(out)] == [command] * bool(command)
    assert [result["level"] for result in found] == [level] * bool(level)


@pytest.mark.parametrize("command", ["review", "scan"])
def test_the_gate_sets_the_status_and_the_result_is_still_printed(riskline, shop, command):
    def run(*arguments):
        return riskline(command, "--repo", shop.path, "--format", "json", *arguments)

    shop.propose()
    top = max(finding["probability"] for finding in run().json()["findings"])
    below, above = run("--fail-above", top - 1e-5), run("--fail-above", f"{100 * top + 1e-3}%")

    assert (run().status, below.status, above.status) == (0, 3, 0)
    assert "above the limit" in below.error
    assert below.json() == above.json()


def test_the_configured_gate_holds_unless_the_option_replaces_it(riskline, shop):
    shop.propose(files={".github/riskline.yml": "review: {fail_above: 0}"})

    assert riskline("review", "--repo", shop.path).status == 3
    assert riskline("review", "--repo", shop.path, "--fail-above", "1").status == 0


def test_tests_do_not_close_the_gate(riskline, shop):
    shop.commit("Test", {"tests/test_a.py": "def test_a():\n    assert 1 + 1\n"})

    done = riskline("review", "--repo", shop.path, "--fail-above", "0")

    assert (done.status, "tests/test_a.py" in done.out) == (0, True)


@pytest.mark.parametrize("limit", ["30", "-1", "nan", "high", "x%"])
def test_a_limit_that_is_no_probability_is_refused(riskline, limit):
    done = riskline("review", "--fail-above", limit)

    assert (done.status, "like 0.3 or 30%" in done.error) == (2, True)
