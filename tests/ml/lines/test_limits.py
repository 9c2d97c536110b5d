"""Awkward repositories, and input past the stated limits."""

import json
import resource
import subprocess
import sys

from ml.lines import reviewer as reviewing
from tests.support.results import lines_of


def test_files_past_the_line_limit_are_named(shop, reviewer, monkeypatch):
    monkeypatch.setattr(reviewing, "MAX_ADDED_LINES", 8)

    result = reviewer().review(shop.fix, shop.propose(files={"big.py": "x = 1\n" * 9}))

    assert [(f.path, f.reason) for f in result.skipped] == [
        ("big.py", "past the limit of 8 added lines")
    ]
    assert list(lines_of(result)) == ["shop/retry.py"]


def test_the_file_limit_cuts_tests_first(shop, reviewer, monkeypatch):
    monkeypatch.setattr(reviewing, "MAX_FILES", 1)

    result = reviewer().review(shop.fix, shop.propose(files={"a_test.py": "x = 1\n"}))

    assert [(f.path, f.reason) for f in result.skipped] == [
        ("a_test.py", "past the limit of 1 files")
    ]
    assert list(lines_of(result)) == ["shop/retry.py"]


def test_submodules_pointers_and_attributes_hide_nothing_and_run_nothing(shop, reviewer, tmp_path):
    ran = tmp_path / "ran"
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    shop.propose(files={".gitattributes": "*.py binary diff=trap filter=trap\n", "big.py": pointer})
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module.py")
    shop.git("commit", "-qm", "Add a submodule")
    for setting in ("diff.trap.command", "diff.trap.textconv", "filter.trap.smudge"):
        shop.git("config", setting, f"touch {ran}")

    result = reviewer().review(shop.fix, shop.git("rev-parse", "HEAD"))

    assert {file.path: file.reason for file in result.skipped} == {
        ".gitattributes": "not Python or Java",
        "big.py": "Git LFS pointer",
        "module.py": "not a regular file",
    }
    assert list(lines_of(result)) == ["shop/retry.py"]
    assert not ran.exists()


def test_each_item_past_a_limit_is_named_within_a_cap_on_memory_and_time(shop):
    nested = "".join(f"{' ' * depth}if x:\n" for depth in range(1, 90)) + " " * 90 + "y = 1\n"
    files = {
        "huge.py": "x = 1\n" * 10_000_000,
        "wide.py": f"x = '{'a' * 200_000}'\n",
        "long.py": "def f(x):\n" + "    x.add(1)\n" * 6000,
        "deep.py": f"def f(x):\n{nested}",
        "brackets.py": f"x = {'f(' * 20_000}1{')' * 20_000}\n",
        "quotes.py": 'x = "' + '\\"' * 40_000 + "\n",
    }
    shop.propose(files=files)
    shop.write({"huge.py": None})
    command = [sys.executable, "-m", "cli", "review", "--repo", shop.path, "--head", "HEAD"]

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (90, 90))

    done = subprocess.run([*command, "--format", "json"], capture_output=True, preexec_fn=cap)

    assert done.returncode == 0, done.stderr
    without = "so its dependences are left out"
    assert {file["path"]: file["reason"] for file in json.loads(done.stdout)["skipped"]} == {
        "huge.py": "larger than 1,000,000 bytes",
        "wide.py": "has a line longer than 100,000 bytes",
        "long.py": f"the code from line 1 is over 5,000 statements long, {without}",
        "deep.py": f"the code from line 1 is over 60 levels deep, {without}",
    }
