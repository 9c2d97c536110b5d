"""The public benchmarks' protocols, on inputs small enough to work out by hand."""

import json

import pytest

from tests.support.repos import Repo
from tests.support.slips import JAVA, PYTHON

SHORT = "class B {\n    int b;\n}\n"


@pytest.fixture
def project(tmp_path):
    repo = Repo(tmp_path / "clones/a/b")
    repo.commit("Start", {"B.java": SHORT})
    return repo


@pytest.fixture
def evaluate(riskline, tmp_path):
    def run(benchmark, *rows):
        data = tmp_path / "rows.jsonl"
        data.write_text("".join(json.dumps({"repo": "a/b", **row}) + "\n" for row in rows))
        options = ("--clones", tmp_path / "clones", "--format", "json")
        return riskline("evaluate", benchmark, data, *options).json()

    return run


def test_a_commits_lines_are_ranked_without_the_ambiguous_ones(project, evaluate):
    commit = project.commit("Add", {"A.java": JAVA})  # 12 lines of code
    row = {"commit": commit, "defective": {"A.java": [9]}, "ambiguous": {"A.java": [[16, 17]]}}

    figures = evaluate("commits", row, {**row, "split": "valid"})

    assert figures["random"]["count"] == 1
    assert (figures["random"]["top5"], figures["random"]["recall@20%"]) == (0.5, 0.2)
    assert figures["tokens_and_calls"]["recall@20%"] == 1


def test_padding_flatters_line_length_only_as_the_paper_counts(project, evaluate):
    commit = project.commit("Add", {"A.java": JAVA})

    figures = evaluate("releases", {"commit": commit, "release": "1", "defective": {"B.java": [2]}})

    assert figures["pooled"]["line_length_auc"] == 0  # the shortest line of code
    assert figures["as_the_paper_counts/line_length"]["auc"] > 0.98


def test_each_change_is_scored_untouched_and_with_one_mistake(project, evaluate):
    commits = [project.commit("Add", {f"m{number}.py": PYTHON}) for number in range(8)]
    project.edit("Fix the limit", "m0.py", "total > limit", "total >= limit")

    figures = evaluate("slips", *({"commit": commit, "defective": {}} for commit in commits))

    assert [row["count"] for row in figures.values()] == [1] * 8 + [8, 8, 1]
    assert figures["untouched"]["comment"] == 0 < figures["planted"]["top"]
    assert figures["one_line_fixes"]["old_shorter"] == 1
