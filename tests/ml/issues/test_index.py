import pytest

from ml.git.repository import Repository
from ml.issues.index import SearchIndex


@pytest.mark.parametrize("noted", [None, b"", b"\xff--all", b"0" * 40])
def test_an_update_reads_what_is_new_and_leaves_nothing_for_a_report(repo, tmp_path, noted):
    totals = []

    def index():
        def count(items, label, total):
            totals.append(total)
            return items

        return SearchIndex(Repository(repo.path), tmp_path / "cache", count)

    index().update(repo.commit("Start", {f"{name}.py": f"{name}_value = 1\n" for name in "abc"}))
    if noted is not None:  # the note of the last update is damaged, or its commit is gone
        next((tmp_path / "cache").glob("*.commit")).write_bytes(noted)
    (repo.path / "link.py").symlink_to("a.py")
    head = repo.commit("Change", {"a.py": "again = 2\n", "b.py": None, "é d.py": "new = 3\n"})

    index().update(head)
    reader = index()
    reader._index_commits = None
    tree = reader.tree(head)

    assert totals == [3, 2]
    assert [file.path for file in tree.files] == ["a.py", "c.py", "é d.py"]
    assert [commit.title for commit in tree.commits] == ["Change", "Start"]
