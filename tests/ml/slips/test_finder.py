"""Slips as a review reports them, with the shipped weights."""

import numpy as np
import pytest

from ml.git.repository import Repository
from ml.lines.results import Rules
from ml.lines.reviewer import Reviewer
from ml.reasons import plain
from ml.slips import finder
from ml.syntax.source import parse
from tests.support.results import LOUD
from tests.support.slips import JAVA, PYTHON

PLANTED = {
    "overwrite": ("a.py", "total += os", "total = os"),
    "negation": ("a.py", "if not os.path", "if os.path"),
    "comparison": ("a.py", "limit is not None", "limit is None"),
    "variable": ("a.py", "getsize(path)", "getsize(folder)"),
    "arguments": ("a.py", "(source, target, left", "(target, source, left"),
    "copy": ("a.py", "margin.right", "margin.left"),
    "logic": ("A.java", "null ||", "null &&"),
    "boundary": ("A.java", "i < values", "i <= values"),
}
SUM = """def total(items):
    result = 0
    for item in items:
        result += item.price * item.count
    return result
"""
OVERWRITTEN = SUM.replace("+=", "=")
TEXTS = {"a.py": PYTHON, "A.java": JAVA}


def test_most_planted_lines_are_the_likeliest_slip_of_their_file(scorer):
    missed = []
    for kind, (path, right, wrong) in PLANTED.items():
        text = TEXTS[path]
        source = parse(path, text.replace(right, wrong).encode())
        lines = np.array(list(filter(source.is_code, range(len(source.lines)))))
        probabilities, _ = scorer.slips.find(source, lines)
        missed += [kind] * int(
            lines[probabilities.argmax()] != text[: text.index(right)].count("\n")
        )

    assert len(missed) <= 2, missed


@pytest.fixture
def slips(shop, scorer, tmp_path):
    def review(files, rules=LOUD, title="Add"):
        reviewer = Reviewer(Repository(shop.path), scorer, tmp_path / "cache", rules)
        result = reviewer.review(shop.git("rev-parse", "HEAD"), shop.commit(title, files))
        return [finding for finding in result.findings if finding.kind == "slip"]

    return review


def test_sound_code_has_no_slip(slips):
    assert slips(TEXTS) == []


def test_a_slip_is_named_with_its_evidence_and_its_correction(slips):
    [finding] = slips({"a.py": OVERWRITTEN})

    assert (finding.place, finding.inline) == ("a.py:4", True)
    assert list(map(plain, finding.reasons)) == [
        "This may overwrite what it should update: `=` stands where `+=` would be more usual.",
        "`result` is set on line 2, and each pass of the loop on line 3 replaces it.",
    ]
    assert "`result += item.price * item.count`" in plain(finding.advice)


@pytest.mark.parametrize(("certain", "correction"), [(0.3, SUM.split("\n")[3]), (0.9999, None)])
def test_only_a_certain_correction_is_offered(slips, monkeypatch, certain, correction):
    monkeypatch.setattr(finder, "_CERTAIN", certain)

    [finding] = slips({"a.py": OVERWRITTEN.replace("\n", "\r\n")})

    assert finding.correction == correction


@pytest.mark.parametrize(("path", "rules"), [("tests/a.py", LOUD), ("a.py", Rules(max_comments=3))])
def test_a_slip_gets_no_comment_in_a_test_or_below_the_threshold(slips, path, rules):
    [finding] = slips({path: OVERWRITTEN}, rules)

    assert not finding.inline


@pytest.mark.parametrize(("title", "found"), [("Tidy up", 1), ("Fix the total", 0)])
def test_a_fix_is_not_told_to_undo_itself(shop, slips, title, found):
    shop.commit("Start", {"a.py": SUM})

    assert len(slips({"a.py": OVERWRITTEN}, title=title)) == found
