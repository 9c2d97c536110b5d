import os
import random

import pytest

from ml.git.commits import read_commits, touched_paths, with_diffs
from ml.git.diffs import changed_paths, diff
from ml.git.repository import Repository


def files_between(repo, base, head):
    return diff(Repository(repo.path), base, head, ["*.py"])


@pytest.mark.parametrize(
    "name",
    [
        "a b.py",
        'a"b.py',
        "naïve/файл.py",
        "-rf.py",
        "a\tb\n.py",
        "a b/c.py",
        os.fsdecode(b"\xff.py"),
    ],
    ids=ascii,
)
def test_awkward_names_are_kept_exactly(repo, name):
    first = repo.commit("Add", {name: "x = 1\ny = 2\nz = 3\n"})
    second = repo.edit("Change", name, "z = 3", "z = 4")
    repo.git("mv", "--", name, f"{name}.py")
    third = repo.commit("Move")

    assert [(f.old_path, f.path) for f in files_between(repo, first, second)] == [(name, name)]
    assert [(f.old_path, f.path) for f in files_between(repo, second, third)] == [
        (name, f"{name}.py")
    ]
    assert changed_paths(Repository(repo.path), first, second) == [name]


def test_hunks_rebuild_the_new_file_whatever_the_lines_look_like(repo):
    lookalikes = [
        "-- a/x.py",
        "++ b/x.py",
        "@@ -1 +1 @@",
        "diff --git a b",
        "a" * 40,
        "\\ No",
        "a\rb",
    ]
    chance, versions = random.Random(2), []
    for _ in range(40):
        versions.append(chance.choices([*lookalikes, *"xyz"], k=chance.randrange(1, 12)))
    repo.import_history(
        (1, "Edit", {"a.py": "\n".join(lines) + chance.choice(["", "\n"])}) for lines in versions
    )
    repository = Repository(repo.path)
    commits = read_commits(repository, list(repository.ancestry("HEAD"))[::-1])

    lines = []
    for (_, files), new in zip(with_diffs(repository, commits, ["*.py"]), versions, strict=True):
        for hunk in reversed([hunk for file in files for hunk in file.hunks]):
            removed = [line.decode().removesuffix("\n") for line in hunk.removed]
            assert removed == lines[hunk.old_start : hunk.old_end]
            lines[hunk.old_start : hunk.old_end] = new[hunk.new_start : hunk.new_end]
        assert lines == new


def test_line_endings_and_indentation_add_nothing(repo):
    base = repo.commit("Add", {"a.py": "x = 1\ny = 2\n"})
    head = repo.commit("Convert", {"a.py": "x = 1  \r\n    y = 2\r\nz = 3\r\n"})

    [file] = files_between(repo, base, head)

    assert [(hunk.new_start, hunk.new_end) for hunk in file.hunks] == [(2, 3)]


def test_attributes_and_diff_settings_change_nothing(repo, monkeypatch):
    base = repo.commit("Add", {"a.py": "x = 1\n\ny = 2\n", ".gitattributes": "*.py -diff\n"})
    head = repo.commit("Edit", {"a.py": "x = 2\n\ny = 3\n"})
    for setting in ("diff.noprefix=true", "color.ui=always", "diff.interHunkContext=9"):
        repo.git("config", *setting.split("="))
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u5")

    [file] = files_between(repo, base, head)

    assert (file.path, file.added, len(file.hunks)) == ("a.py", 2, 2)


def test_the_work_tree_has_edits_and_new_files_but_not_ignored_or_touched_ones(repo):
    base = repo.commit("Add", {"a.py": "x = 1\n", "same.txt": "x", ".gitignore": "no.py\n"})
    repo.write({"a.py": "x = 2\n", "new.py": "y = 1\nz = 2", "no.py": "z = 1\n"})
    os.utime(repo.path / "same.txt", (1, 1))

    assert {f.path: f.added for f in files_between(repo, base, None)} == {"a.py": 1, "new.py": 2}
    assert changed_paths(Repository(repo.path), base, None) == ["a.py", "new.py"]


def test_a_merge_is_its_pull_request_against_the_first_parent(repo):
    repo.commit("Start", {"a.py": "x = 1\n"})
    repo.git("checkout", "-qb", "topic")
    repo.commit("wip", {"b.py": "y = 1\n"})
    repo.git("checkout", "-q", "main")
    repo.commit("Meanwhile", {"c.py": "z = 1\n"})
    repo.git(
        "merge", "--no-ff", "topic", "-m", "Merge pull request #7 from a/topic\n\nFix the crash"
    )
    repository = Repository(repo.path)

    commits = read_commits(repository, list(repository.ancestry("HEAD")))

    assert [commit.title for commit in commits] == ["Fix the crash (#7)", "Meanwhile", "Start"]
    assert touched_paths(repository, commits) == [["b.py"], ["c.py"], ["a.py"]]
