import json
import subprocess
import sys

import pytest

from tests.support import shop as story
from tests.support.repos import run_git


@pytest.fixture
def as_json(riskline, shop):
    def run(command, *arguments, repo=shop.path):
        result = riskline(command, "--repo", repo, "--format", "json", *arguments)
        assert not result.error
        return result.json()

    return run


def scored(result):
    return sorted({line["path"] for line in result["lines"]})


def test_review_as_json(shop, as_json):
    head = shop.propose(files={"logo.png": b"\0", ".github/riskline.yml": "review: {threshold: 0}"})

    result = as_json("review", "--base", "main", "--head", head, "--all-lines")

    assert (result["base"], result["head"]) == (shop.fix, head)
    assert [line["line"] for line in result["lines"]] == list(story.NEW_DELAY_LINES)
    assert list(result["lines"][0]) == ["path", "line", "score", "slip"]
    first = result["findings"][0]
    assert list(first) == [
        "path",
        "start_line",
        "end_line",
        "kind",
        "probability",
        "inline",
        "reasons",
        "advice",
        "correction",
    ]
    assert (first["path"], first["kind"], first["inline"]) == ("shop/retry.py", "risk", True)
    assert {"path": "logo.png", "reason": "not Python or Java"} in result["skipped"]
    assert "lines" not in as_json("review")


def test_review_takes_the_branch_and_its_uncommitted_work_or_else_the_last_commit(shop, as_json):
    def reviewed():
        result = as_json("review", "--all-lines")
        return result["base"], result["head"], scored(result)

    assert reviewed() == (shop.git("rev-parse", "HEAD~"), shop.fix, ["shop/retry.py"])
    shop.propose()
    head = shop.commit("More", {"a.py": "a = 1\n"})
    assert reviewed() == (shop.fix, head, ["a.py", "shop/retry.py"])
    shop.write({"b.py": "b = 1\n"})
    assert reviewed() == (shop.fix, None, ["a.py", "b.py", "shop/retry.py"])


def test_a_root_commit_and_an_empty_diff_are_reviewed(shop, as_json, riskline):
    root = as_json("review", "--head", "HEAD~", "--all-lines")

    assert (root["base"], len(scored(root))) == (None, 11)
    assert as_json("review", "--base", "HEAD")["findings"] == []
    assert "0 added lines" in riskline("review", "--repo", shop.path, "--base", "HEAD").out


def test_nothing_is_written_to_the_repository(shop, as_json):
    def contents():
        return {path: path.stat().st_mtime_ns for path in shop.path.rglob("*") if path.is_file()}

    shop.write({"shop/invoice.py": story.INVOICE, "shop/new.py": "x = 1\n"})
    before = contents()
    as_json("review"), as_json("scan"), as_json("locate", "--title", "Crash")

    assert contents() == before


def test_scan_reads_the_work_tree_a_revision_or_a_bare_repository(shop, as_json, tmp_path):
    run_git(tmp_path, "clone", "-q", "--bare", shop.path, "bare.git")
    shop.write({"src/Extra.java": "class Extra {}\n", "shop/email.py": None})

    assert scored(as_json("scan", "src", "--all-lines")) == ["src/Extra.java", story.CART_PATH]
    assert scored(as_json("scan", "src/", "--rev", "HEAD", "--all-lines")) == [story.CART_PATH]
    assert len(scored(as_json("scan", "--all-lines", repo=tmp_path / "bare.git"))) == 11
    inside = as_json("scan", "retry.py", "--all-lines", repo=shop.path / "shop")
    assert [line["line"] for line in inside["lines"]] == [3, 5, 8, 9, 10, 13, 14]


def test_scan_needs_no_commit(repo, as_json):
    repo.write({"a.py": "x = 1\n"})

    assert scored(as_json("scan", "--all-lines", repo=repo.path)) == ["a.py"]


def test_text_from_the_repository_cannot_style_the_terminal(shop, riskline):
    shop.commit("Add", {"[red]a.py": "x = '[bold]\x1b[2J'\n"})

    out = riskline("review", "--repo", shop.path).out

    assert "[red]a.py:1" in out
    assert "x = '[bold]\ufffd[2J'" in out


def test_locate(shop, as_json, riskline, tmp_path):
    (tmp_path / "body").write_text(story.BODY)
    report = ("--title", story.TITLE, "--body-file", tmp_path / "body")

    result = as_json("locate", *report, "--top", "2")

    assert (result["confident"], len(result["files"])) == (True, 2)
    assert result["files"][0]["symbols"] == [{"name": "Invoice.total_with_discount", "line": 5}]
    assert "1. shop/invoice.py" in riskline("locate", "--repo", shop.path, *report).out
    unsure = as_json("locate", "--title", "Hello")
    assert (unsure["confident"], len(unsure["files"])) == (False, 5)


def test_a_batch_answers_each_report_at_its_own_commit(shop, riskline, tmp_path):
    shop.git("mv", "shop/invoice.py", "shop/bill.py")
    commits = {"old": shop.fix, 2: shop.commit("Rename")}
    rows = [
        {"id": key, "base_commit": sha, "title": story.TITLE, "body": None}
        for key, sha in commits.items()
    ]
    (tmp_path / "batch").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, rows)))

    out = riskline("locate", "--repo", shop.path, "--batch", tmp_path / "batch").out

    answers = [(row["id"], row["files"][0]["path"]) for row in map(json.loads, out.splitlines())]
    assert answers == [("old", "shop/invoice.py"), (2, "shop/bill.py")]


@pytest.mark.parametrize(
    "command", [("review",), ("scan", "--rev", "HEAD"), ("locate", "--title", "a")]
)
def test_a_folder_that_is_no_repository_or_has_no_commit(riskline, tmp_path, repo, command):
    assert (
        riskline(*command, "--repo", tmp_path).error
        == f"riskline: {tmp_path} is not a git repository"
    )
    assert "is not a git repository" in riskline(*command, "--repo", tmp_path / "absent").error
    assert "has no commits" in riskline(*command, "--repo", repo.path).error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("review", "--base", "nowhere"), "unknown revision 'nowhere'"),
        (("review", "--head", "--all"), "unknown revision '--all'"),
        (("scan", "absent.py"), "absent.py is not in the repository"),
        (("locate", "--title", "a", "--rev", "f" * 40), "unknown revision"),
        (("locate",), "give --title"),
        (("locate", "--batch", "absent.jsonl"), "cannot read absent.jsonl"),
        (("locate", "--batch", __file__), "line 1: not JSON"),
    ],
)
def test_bad_arguments_get_a_plain_message(riskline, shop, arguments, message):
    assert message in riskline(*arguments, "--repo", shop.path).error


def test_a_shallow_clone_does_what_it_can_and_says_what_it_lacks(shop, as_json, riskline, tmp_path):
    run_git(tmp_path, "clone", "-q", "--depth=1", f"file://{shop.path}", "shallow")
    shallow = tmp_path / "shallow"

    assert "git fetch --unshallow" in riskline("review", "--repo", shallow).error
    assert "no full history" in riskline("scan", "--repo", shallow).out
    assert (
        as_json("locate", "--title", story.TITLE, repo=shallow)["files"][0]["path"]
        == "shop/invoice.py"
    )


def test_config_check(riskline, tmp_path):
    file = tmp_path / "riskline.yml"
    file.write_text("review: {max-comments: 1}")
    assert (
        riskline("config", "check", file, "--format", "json").json()["review"]["max_comments"] == 1
    )

    file.write_text("review: {max_comments: many}")
    assert "line 1: review.max_comments" in riskline("config", "check", file).error


def test_the_receiver_and_the_help_need_no_torch():
    program = "import sys, cli.main, worker.serving; sys.exit('torch' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_scan_looks_for_slips_in_named_files_or_when_asked(shop, as_json):
    def slips(*arguments):
        lines = as_json("scan", "--all-lines", *arguments)["lines"]
        return {type(line["slip"]) for line in lines}

    assert slips("shop/retry.py") == slips("shop", "--slips") == {float}
    assert slips("shop") == slips("shop/retry.py", "--no-slips") == {type(None)}
