import random
import re

import numpy as np
import pytest

from ml.git.repository import Repository
from ml.history import snapshots
from ml.history.features import HISTORY_FEATURES, HistoryView
from ml.history.index import OFFSET_BITS
from ml.history.labels import Labels
from ml.history.snapshots import history_at
from ml.history.words import Words
from tests.support.repos import DAY, EPOCH

THREE = "a = 1\nb = 2\nc = 3\n"


@pytest.fixture
def at(repo, tmp_path):
    def history(commit="HEAD", cache="cache", **options):
        repository = Repository(repo.path)
        return history_at(repository, repository.resolve(commit), tmp_path / cache, **options)

    return history


def random_history(repo, commits):
    chance, lines, history = random.Random(3), {"a.py": [], "b/B.java": []}, []
    for number in range(commits):
        path = chance.choice(list(lines))
        for _ in range(chance.randrange(1, 4)):
            start = chance.randrange(len(lines[path]) + 1)
            new = [f"v{number} = {chance.random()}\n" for _ in range(chance.randrange(5))]
            lines[path][start : start + chance.randrange(3)] = new
        history.append((9, chance.choice(["Fix it", "Add it"]), {path: "".join(lines[path])}))
    repo.import_history(history)
    return list(Repository(repo.path).ancestry("HEAD"))[::-1]


def test_each_line_is_traced_to_the_commit_that_git_blames(repo, at):
    shas = random_history(repo, 80)

    history = at()

    for path in ("a.py", "b/B.java"):
        blamed = re.findall(r"(?m)^([0-9a-f]{40}) \d", repo.git("blame", "--porcelain", path))
        hunks = [origin >> OFFSET_BITS for origin in history.origins[path]]
        assert [shas[history.hunks["commit"][hunk]] for hunk in hunks] == blamed
        assert len(set(blamed)) > 10


@pytest.mark.parametrize(
    ("title", "days", "labels"),
    [
        ("Fix a crash", 365, [False, True, False]),
        ("Fix a crash", 366, [False] * 3),
        ("Fix a typo", 5, [False] * 3),
        ("Use a prefix", 5, [False] * 3),
    ],
)
def test_a_line_is_defective_if_a_fix_changes_it_within_a_year(repo, at, title, days, labels):
    first = repo.commit("Add", {"a.py": THREE}, days_later=0)
    repo.git("mv", "a.py", "moved.py")
    repo.commit("Move", days_later=0)
    repo.commit("Indent", {"moved.py": "a = 1\n  b = 2\nc = 3\n"}, days_later=0)
    repo.edit(title, "moved.py", "b = 2", "b = 20", days_later=days)

    written, future = at(first).origins["a.py"], Labels(at())

    assert [bool(future.fix_within_year(origin, EPOCH)) for origin in written] == labels


def test_a_sweeping_change_is_no_fix(repo, at):
    repo.commit("Add", {f"m{n}.py": THREE for n in range(6)})
    repo.commit("Fix everything", {f"m{n}.py": THREE.replace("2", "4") for n in range(6)})

    assert at().fixes == {}


def test_fixes_are_remembered_through_later_rewrites(repo, at):
    repo.commit("Add", {"a.py": THREE})
    older = repo.edit("Fix b", "a.py", "b = 2", "b = 3")
    repo.edit("Tune b", "a.py", "b = 3", "b = 4")
    newer = repo.edit("Fix b again", "a.py", "b = 4", "b = 5")
    repo.edit("Tune b again", "a.py", "b = 5", "b = 6")

    history = at()

    assert [fix.sha for fix in history.fixes_to_lines("a.py", 1, 2)] == [newer, older]
    assert history.fixes_to_lines("a.py", 2, 3) == []


def test_features_are_as_they_stood(repo, at):
    repo.commit("Add", {"a.py": THREE}, days_later=0)
    then = repo.edit("Fix b", "a.py", "b = 2", "b = 3", days_later=10)
    repo.edit("Fix c", "a.py", "c = 3", "c = 4", days_later=10)
    at()  # the cache now knows the future

    view = HistoryView(at(then), EPOCH + 15 * DAY, "author@example.com")
    here, words = np.array([[1, 2], [2, 3]]), Words.of([b"b = 3", b"c = 3"])
    rows = view.features("a.py", "a.py", here, np.array([[0, 3], [2, 3]]), words)

    b, c = (dict(zip(HISTORY_FEATURES, np.expm1(row).round(3), strict=True)) for row in rows)
    assert (b["here_age"], b["here_fixes"], c["here_age"], c["here_fixes"]) == (5, 1, 15, 0)
    assert (b["here_since_fix"], b["function_since_fix"]) == (5, 5)
    assert min(c["here_since_fix"], c["function_since_fix"]) > 3000
    assert (b["file_commits_total"], b["file_fixes_total"], b["file_experience_total"]) == (2, 1, 2)


def test_an_interrupted_pass_resumes_and_ends_the_same(repo, at, monkeypatch):
    monkeypatch.setattr(snapshots, "_CHECKPOINT_EVERY", 10)
    random_history(repo, 30)
    totals = []

    def stop_after_25(items, label, total):
        totals.append(total)
        for number, item in enumerate(items):
            if number == 25:
                raise KeyboardInterrupt
            yield item

    with pytest.raises(KeyboardInterrupt):
        at(progress=stop_after_25)
    resumed = at(progress=stop_after_25)

    assert totals == [30, 5]  # from the milestone at 25
    assert resumed == at(cache="fresh") == at()


def test_damaged_snapshots_are_rebuilt(repo, at, tmp_path):
    random_history(repo, 10)
    whole = at()
    [snapshot] = (tmp_path / "cache").rglob("*.npz")
    snapshot.write_bytes(snapshot.read_bytes()[:200])

    assert at() == whole


def test_every_commit_has_a_milestone_near_enough_behind_it():
    chance = random.Random(0)
    for length in (chance.randrange(1, 10 ** chance.randrange(2, 7)) for _ in range(2000)):
        kept, wanted = snapshots.milestones(length), length - int(length ** chance.random())
        replayed = wanted - max(mark for mark in {0, *kept} if mark <= wanted)

        assert replayed <= max(4 * (length - wanted), 25)
        assert sum(mark > 0 for mark in kept) <= 18


def test_snapshots_thin_out_as_the_history_grows(repo, at, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "_WORTH_SAVING", 0)
    monkeypatch.setattr(snapshots, "_OTHERS_KEPT", 1)
    shas = random_history(repo, 160)

    for length in (30, 60, 110, 160):
        stepwise = at(shas[length - 1])

    kept = sorted(int(path.name.split(".")[0]) for path in (tmp_path / "cache").rglob("*.npz"))
    assert kept == [100, 125, 150, 160]
    assert stepwise == at() == at(cache="fresh")
