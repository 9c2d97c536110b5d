"""Each kind of evidence singles out the file that it should."""

import pytest

from ml.git.repository import Repository
from ml.issues.earlier import FixedIssue
from ml.issues.features import FILE_FEATURES, POOL
from ml.issues.index import SearchIndex
from ml.issues.neighbours import RELATIONS
from ml.issues.report import Report
from ml.issues.retrieval import retrieve
from tests.support.repos import Repo

PROJECT = {
    "src/zoo/__init__.py": "from .api import Keeper as Warden\nfrom .pens import *\n",
    "src/zoo/api.py": "from zoo.staff import Keeper\nfrom zoo import Loop\nimport json\n",
    "src/zoo/staff.py": "from .base import Person\n\nclass Keeper(Person):\n    shift = 'night'\n",
    "src/zoo/base.py": "class Person:\n    pass\n",
    "src/zoo/json.py": "def dumps(x):\n    return x\n",
    "src/zoo/pens/__init__.py": "from .aviary import *\n",
    "src/zoo/pens/aviary.py": "def clean_perch(x):\n    pass\n\n\ndef lock(x):\n    pass\n",
    "src/zoo/gate.py": 'def enter(n):\n    fail("the turnstile is "\n    "jammed by %d" % n)\n',
    "src/zoo/decoy.py": "# the turnstile is jammed by nothing\nclass Keeper: ...\n",
    "src/zoo/diet.py": "def daily_ration(x):\n    return x\n",
    "src/zoo/map.py": "def draw_route(x):\n    return x\n",
    "tests/test_diet.py": "from zoo.diet import daily_ration\n# hungry penguins\ndaily_ration(1)\n",
    "docs/visit.rst": "Lost visitors find the exit with ``draw_route``.\n",
    "java/park/Ride.java": "package park;\npublic class Ride {}\n",
    "java/park/Carousel.java": "package park;\npublic class Carousel extends Ride {}\n",
}


@pytest.fixture(scope="module")
def pool_for(tmp_path_factory):
    zoo = Repo(tmp_path_factory.mktemp("zoo"))
    zoo.commit("Start", PROJECT | {f"other/m{n}.py": "filler = 1\n" for n in range(POOL)})
    changed = ("src/zoo/gate.py", "src/zoo/map.py")
    commit = zoo.commit("Admit wheelchairs", {p: PROJECT[p] + "y = 2\n" for p in changed})
    index = SearchIndex(Repository(zoo.path), tmp_path_factory.mktemp("cache"))
    return lambda title, body="", **more: retrieve(index, commit, Report(title, body), **more)


def having(pool, feature):
    values = pool.features.files[:, FILE_FEATURES.index(feature)]
    paths = (c.file.path for c, value in zip(pool.candidates, values, strict=True) if value > 0)
    return sorted(path.removeprefix("src/zoo/") for path in paths)


@pytest.mark.parametrize(
    ("text", "feature", "files"),
    [
        ("from zoo import Warden", "used", ["staff.py"]),
        ("import zoo as z\nz.clean_perch(1)", "used", ["__init__.py", "pens/aviary.py"]),
        ("import json\njson.dumps(1)", "used", []),
        ("import park.Ride;", "used", ["java/park/Ride.java"]),
        ("OSError: the turnstile is jammed by 3", "messages", ["gate.py"]),
        ("I get turnstile is jammed today", "literals", ["gate.py"]),
        ("The daily ration is off", "phrases", ["diet.py", "tests/test_diet.py"]),
        ("Penguins stay hungry", "test_imports", ["diet.py"]),
        ("Penguins stay hungry", "test_subject", ["diet.py"]),
        ("Penguins stay hungry", "test_names", ["diet.py"]),
        ("Visitors get lost", "doc_names", ["map.py"]),
        ("Wheelchairs are refused", "commits_title", ["gate.py", "map.py"]),
        ("The night shift of staff", "parent_of_best", ["base.py"]),
        ("Carousel stops", "parent_of_best", ["java/park/Ride.java"]),
    ],
)
def test_evidence(pool_for, text, feature, files):
    assert having(pool_for(text, text), feature) == files


def test_a_fixed_issue_points_at_its_files_even_if_they_have_moved(pool_for):
    earlier = [FixedIssue(7, "Otters escape", "", ("old/base.py", "gone.py"))]

    assert having(pool_for("Otters escape again", earlier=earlier), "issues_similar") == ["base.py"]


@pytest.mark.parametrize(
    ("title", "relation", "path"),
    [
        ("draw_route is wrong", "changes_with", "src/zoo/gate.py"),
        ("Carousel stops", "imported", "java/park/Ride.java"),
        ("Ride.java is wrong", "extends", "java/park/Carousel.java"),
    ],
)
def test_candidates_are_related_to_the_best(pool_for, title, relation, path):
    pool = pool_for(title)

    [related] = pool.features.relations[:, 0, RELATIONS.index(relation)].nonzero()[0]

    assert pool.candidates[related].file.path == path


def test_a_permalink_picks_the_function_at_its_line(pool_for):
    pool = pool_for("Wrong", "https://example.com/a/b/blob/main/src/zoo/pens/aviary.py#L6")

    [linked] = (c for c in pool.candidates if c.file.path.endswith("aviary.py"))
    assert [unit.name for unit in linked.matching_functions] == ["lock"]


def test_docs_are_never_ranked_and_every_source_file_is(pool_for):
    pool = pool_for("Visitors get lost")

    ranked = [candidate.file.path for candidate in pool.candidates] + pool.rest
    assert len(set(ranked)) == len(ranked) == len(PROJECT) - 1 + POOL
    assert "docs/visit.rst" not in ranked
