import numpy as np

from ml.lines.results import Rules
from ml.reasons import plain
from tests.support import shop as story
from tests.support.repos import run_git
from tests.support.results import lines_of, scores_of


def test_only_added_code_lines_are_scored(shop, reviewer):
    cart = story.CART.replace(
        "add(item);", "add(item);\n        // Once.\n        if (a) {\n b();\n }\n"
    )
    head = shop.propose(files={story.CART_PATH: cart, "shop/new.py": '"""Words."""\n\nx = 1\n'})

    result = reviewer().review(shop.fix, head)

    assert lines_of(result) == {
        "shop/new.py": [3],
        "shop/retry.py": list(story.NEW_DELAY_LINES),
        story.CART_PATH: [12, 13],
    }
    assert ((scores_of(result) > 0) & (scores_of(result) < 1)).all()


def test_what_cannot_be_scored_is_skipped_with_a_reason(shop, reviewer):
    (shop.path / "link.py").symlink_to("shop/retry.py")
    others = {
        "logo.png": b"\x89PNG\0",
        "vendor/six.py": "x = 1\n",
        "api.py": "# @generated\nx = 1\n",
        "old/a.py": "x = 1\n",
        "latin.py": b"name = '\xe9'\ndef broken(:\n",
    }
    head = shop.propose(files=others)

    result = reviewer(rules=Rules(ignores=lambda path: path.startswith("old/"))).review(
        shop.fix, head
    )

    assert {file.path: file.reason for file in result.skipped} == {
        "api.py": "generated file",
        "link.py": "not a regular file",
        "logo.png": "not Python or Java",
        "old/a.py": "ignored by the configuration",
        "vendor/six.py": "vendored file",
    }
    assert lines_of(result).keys() == {"latin.py", "shop/retry.py"}


def test_tests_are_scored_but_listed_only_when_alone_and_never_inline(shop, reviewer):
    base = shop.propose()
    head = shop.commit("Test it", {"tests/test_invoice.py": story.INVOICE})

    both, alone = reviewer().review(shop.fix, head), reviewer().review(base, head)

    assert "tests/test_invoice.py" in lines_of(both)
    assert {finding.path for finding in both.findings} == {"shop/retry.py"}
    assert {(f.path, f.inline) for f in alone.findings} == {("tests/test_invoice.py", False)}


def test_moved_and_converted_files_add_nothing(shop, reviewer):
    shop.git("mv", "shop/invoice.py", "shop/bill.py")
    head = shop.commit("Tidy", {"shop/retry.py": shop.read("shop/retry.py").replace("\n", "\r\n")})

    result = reviewer().review(shop.fix, head)

    assert (result.findings, result.files, result.skipped) == ([], [], [])


def test_neither_the_future_nor_the_cache_changes_a_score(shop, reviewer):
    head = shop.propose()
    before = scores_of(reviewer(cache="first").review(shop.fix, head))
    later = shop.edit("Fix the cap", "shop/retry.py", "MAX_DELAY - base", "MAX_DELAY")
    reviewer().scan(later, ["shop/retry.py"], work_tree=False)

    for _ in range(2):
        np.testing.assert_allclose(scores_of(reviewer().review(shop.fix, head)), before, atol=1e-6)


def test_a_shallow_clone_is_scored_without_history_and_leaves_no_snapshot(shop, reviewer, tmp_path):
    head = shop.propose()
    run_git(tmp_path, "clone", "-q", "--depth=2", f"file://{shop.path}", "shallow")

    result = reviewer(tmp_path / "shallow").review(shop.fix, head)

    assert not result.has_history
    assert lines_of(result) == {"shop/retry.py": list(story.NEW_DELAY_LINES)}
    assert not (tmp_path / "cache").exists()
    assert not np.allclose(scores_of(result), scores_of(reviewer().review(shop.fix, head)))


def test_a_scan_of_an_edited_file_keeps_its_history(shop, reviewer):
    shop.write({"shop/retry.py": "import os\n\n" + shop.read("shop/retry.py")})

    result = reviewer().scan(shop.fix, ["shop/retry.py"], work_tree=True)

    assert result.head is None
    assert lines_of(result) == {"shop/retry.py": [1, 5, 7, 10, 11, 12, 15, 16]}
    fixed = [f for f in result.findings if shop.fix[:7] in plain(f.reasons[0])]
    assert [(f.start_line, f.end_line) for f in fixed] == [(10, 12)]
