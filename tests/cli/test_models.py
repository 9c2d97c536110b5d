"""Training and evaluating from start to end, on projects with a lesson that is easy to learn."""

import json
import random
from itertools import product

import pytest

from ml.git.repository import Repository
from tests.support.repos import Repo
from tests.support.slips import PYTHON

NOUNS = ("cart", "invoice", "parcel", "coupon", "stock", "email", "session", "image")
VERBS = ("export", "resize", "refund", "merge")
CORPUS = "a/one\na/two validation  # held out\n"


def project_with_fixes(path, seed):
    """Each commit adds three lines, and a fix soon changes any that subtracts one."""
    chance, files, commits = random.Random(seed), {f"m{n}.py": "" for n in range(20)}, []
    for number in range(260):
        name, endings = chance.choice(list(files)), ["", "", chance.choice(["", " - 1"])]
        chance.shuffle(endings)
        files[name] += "".join(
            f"v{number}_{n} = len(items){end}\n" for n, end in enumerate(endings)
        )
        commits.append((5, "Add values", {name: files[name]}))
        if " - 1" in files[name]:
            files[name] = files[name].replace(" - 1", " + 0")
            commits.append((1, "Fix a count", {name: files[name]}))
    Repo(path).import_history([(1, "Start", {"sizes.py": PYTHON}), *commits])


def write_rows(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def options(tmp_path):
    (tmp_path / "corpus").write_text(CORPUS)
    named = ("clones", "corpus", "work", "output")
    return [part for name in named for part in (f"--{name}", tmp_path / name)]


def test_lines_are_cloned_mined_learned_and_evaluated(riskline, tmp_path, options, monkeypatch):
    for seed, name in enumerate(("one", "two", "three")):
        project_with_fixes(tmp_path / "host/a" / name, seed)
    assert "no clone of a/one: add --clone" in riskline("train", "lines", *options).error
    for name, value in {"COUNT": "1", "KEY_0": f"url.{tmp_path}/host/.insteadOf"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "http://127.0.0.1/")
    monkeypatch.setenv("RISKLINE_GITHUB_URL", "http://127.0.0.1")

    assert not riskline("train", "lines", *options, "--clone", "--epochs", 5).error

    unseen, rows = Repository(tmp_path / "host/a/three"), []
    for sha in list(unseen.ancestry("HEAD"))[:40]:
        [path] = unseen.run("diff-tree", "--name-only", "--no-commit-id", sha).decode().split()
        if unseen.run("log", "-1", "--format=%s", sha).startswith(b"Add"):
            added = list(enumerate(unseen.run("show", f"{sha}:{path}").splitlines(), 1))[-3:]
            lines, bad = [n for n, _ in added], [n for n, text in added if text.endswith(b"- 1")]
            rows.append(
                {"repo": "a/three", "commit": sha, "lines": {path: lines}, "defective": {path: bad}}
            )
    monkeypatch.setenv("RISKLINE_MODELS", str(tmp_path / "output"))
    data = write_rows(tmp_path / "labels.jsonl", rows)

    figures = riskline(
        "evaluate", "lines", data, *options[:2], "--clone", "--format", "json"
    ).json()

    assert figures["mean"]["auc"] > 0.95
    assert figures["mean"]["lines_scored"] == 1
    ablations = riskline("train", "lines", *options, "--epochs", 5, "--ablations").out
    aucs = {row[0]: row[1] for row in map(str.split, ablations.splitlines()) if len(row) == 7}
    assert float(aucs["no_line_classifier"]) > float(aucs["file_level_loss"])


def test_issues_are_learned_and_evaluated(riskline, tmp_path, options, monkeypatch):
    files = {
        f"app/{noun}.py": "".join(f"def {verb}_{noun}(x):\n    return x\n" for verb in VERBS)
        for noun in NOUNS
    }
    reports = {}
    for name in ("a/one", "a/two", "a/three"):
        commit = Repo(tmp_path / "clones" / name).commit("Start", files)
        known = {"repo": name, "base_commit": commit, "language": "python"}
        reports[name] = [
            {
                **known,
                "id": noun + verb,
                "title": f"Cannot {verb} a {noun}",
                "files": [f"app/{noun}.py"],
            }
            for noun, verb in product(NOUNS, VERBS)
        ]
    write_rows(tmp_path / "reports/all.jsonl", reports["a/one"] + reports["a/two"])

    trained = riskline(
        "train", "issues", *options, "--reports", tmp_path / "reports", "--ablations"
    )

    assert "full_model" in trained.out
    monkeypatch.setenv("RISKLINE_MODELS", str(tmp_path / "output"))
    data = write_rows(tmp_path / "test.jsonl", reports["a/three"])
    fixed = [{**row, "fix_commit": commit} for row in reports["a/three"][:1]]
    earlier = ("--earlier", write_rows(tmp_path / "earlier.jsonl", fixed))
    figures = riskline(
        "evaluate", "issues", data, *options[:2], *earlier, "--format", "json"
    ).json()
    assert (figures["all"]["reports"], figures["all"]["hit@1"]) == (32, 1)
    assert figures["all"]["similar_listed"] > 0
    assert figures.keys() >= {"no_mask", "no_graph", "no_lexical", "retrieval_alone", "bm25"}
