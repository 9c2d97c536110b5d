from ml.git.repository import Repository
from ml.training.report_samples import fix_commits, fixed_before


def test_only_fixes_in_a_commits_history_are_earlier(repo):
    first = repo.commit("One")
    repo.git("checkout", "--quiet", "-b", "side")
    side = repo.commit("Two")
    repo.git("checkout", "--quiet", "main")
    later = repo.commit("Three")
    repo.git("merge", "--quiet", "--no-edit", "side")
    merge = repo.git("rev-parse", "HEAD")
    fixes = {"first": first, "side": side, "later": later, "unknown": None}
    known = [{"title": title, "fix_commit": sha, "files": []} for title, sha in fixes.items()]

    earlier = fixed_before(Repository(repo.path), known, [first, later, merge])

    assert [[issue.title for issue in issues] for issues in earlier.values()] == [
        ["first"],
        ["first", "later"],
        ["first", "side", "later"],
    ]


def test_descriptive_fixes_stand_in_for_reports(repo):
    repo.commit("Start", {"a.py": "1"})
    parent = repo.commit("Fix it", {"a.py": "2"})
    repo.commit("Fix the total of an empty cart\n\nIt was None.", {"a.py": "3", "test_a.py": "3"})
    head = repo.commit("Add a way to empty the cart", {"a.py": "4"})

    [row] = fix_commits(Repository(repo.path), [{"base_commit": head}])

    assert (row["base_commit"], row["files"]) == (parent, ["a.py"])
    assert (row["title"], row["body"].strip()) == ("Fix the total of an empty cart", "It was None.")
