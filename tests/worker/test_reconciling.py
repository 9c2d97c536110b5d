import random
from datetime import datetime

import pytest
from markdown_it import MarkdownIt

from bot.github.objects import ChangedFile, Comment
from bot.store.tables import Standing
from ml.lines.results import Finding
from tests.fake_github.routes import is_in_one_hunk
from worker.markdown import Links
from worker.messages import finding_comment, suggested_change
from worker.reconciling import (
    clipped,
    flag_for,
    flag_in,
    inline_comment,
    marked,
    text_of,
    unsaid,
    update_flags,
)

PATCH = "@@ -1,2 +10,5 @@\n ...\n@@ -9 +20 @@ def f():\n ...\n@@ -30,2 +40,0 @@"
CODE = ["total = price * quantity + shipping", "", "return total"]


def finding(start=1, end=3, code=CODE, path="a.py", probability=0.3, **more):
    return Finding(path, start, end, probability, True, [("Why.",)], ("What.",), code, **more)


@pytest.mark.parametrize(
    ("lines", "anchors"),
    [
        ((11, 13), [(11, 13)]),
        ((8, 11), [(10, 11)]),
        ((13, 22), [(13, 14)]),
        ((18, 25), [(None, 20)]),
        ((15, 19), []),
        ((39, 41), []),
    ],
)
def test_a_comment_is_clipped_to_one_of_githubs_hunks(lines, anchors):
    kept = clipped([finding(*lines)], [ChangedFile(filename="a.py", patch=PATCH)])

    comments = [inline_comment(each, "") for each in kept]
    assert [(comment.start_line, comment.line) for comment in comments] == anchors


@pytest.mark.parametrize("seed", range(12))
def test_any_range_of_any_diff_gets_an_anchor_that_github_takes(repo, seed):
    rng = random.Random(seed)
    decoys = ["@@ -1,99 +1,99 @@", "a\r@@ -1,99 +1,99 @@", "a\x0c\u2028b", ""]
    old = [f"old {n}" for n in range(60)]
    new = [
        line
        for n, kept in enumerate(old)
        for line in rng.choices([[kept], [], [kept, f"new {n}", rng.choice(decoys)]], [20, 1, 2])[0]
    ]
    repo.commit("Old", {"a.py": "\n".join(old)})
    repo.commit("New", {"a.py": "\n".join(new) + "\n" * (seed % 2)})
    patch = repo.git("diff", "HEAD~")
    file = ChangedFile(filename="a.py", patch=patch[patch.index("@@") :])

    for start in range(1, len(new) + 1):
        lines = range(start, min(start + rng.randint(1, 15), len(new) + 1))
        kept = clipped([finding(lines[0], lines[-1])], [file])

        assert kept or not any(new[n - 1].startswith("new") for n in lines)
        for comment in (inline_comment(each, "") for each in kept):
            assert is_in_one_hunk(comment.model_dump(exclude_none=True), file.patch)
            assert {comment.line, comment.start_line or comment.line} <= set(lines)


@pytest.mark.parametrize(
    ("found", "is_new"),
    [
        (finding(41, 43, probability=0.9), False),
        (finding(41, 42, ["if ready:", f"\t{CODE[0]}\r"]), False),
        (finding(2, 4, ["rewritten = in_answer_to_the_comment"]), False),
        (finding(41, 42, ["count = len(something_else_entirely)", CODE[2]]), True),
        (finding(path="b.py"), True),
        (finding(2, 2, ["rewritten = with_a_new_slip"], kind="slip"), True),
    ],
)
def test_a_finding_is_known_by_its_text_or_its_place(found, is_new):
    assert unsaid([found], [flag_for(finding())], {"a.py": [], "b.py": []}) == [found] * is_new


def test_a_flag_follows_its_lines_into_a_renamed_file_whatever_they_score():
    flag = flag_for(finding())

    update_flags([flag], [], {"b.py": ["import os", f"  {CODE[0]}", f"  {CODE[2]}"]})

    assert (flag.path, flag.start_line, flag.end_line, flag.standing) == ("b.py", 2, 3, "open")


@pytest.mark.parametrize("standing", Standing)
def test_a_comment_gives_back_its_flag_and_its_text(standing):
    flag, text = flag_for(finding()), "Look at `</details>`.\n\nAnd at this."
    flag.standing = standing

    comment = Comment(id=1, body=marked(flag, text), created_at=datetime.now())

    read = flag_in(comment)
    assert (read.standing, read.fingerprint, text_of(comment)) == (standing, flag.fingerprint, text)


@pytest.mark.parametrize(
    ("correction", "is_shown"),
    [("\treturn a <= b", True), ("```  # @you", True), ("a\x1b[31m", False), (None, False)],
)
def test_a_slip_quotes_no_odds_and_offers_its_correction_exactly_or_not_at_all(
    correction, is_shown
):
    slip = finding(1, 1, kind="slip", correction=correction)

    text = finding_comment(slip, Links("web")) + suggested_change(slip)

    blocks = [(t.info, t.content) for t in MarkdownIt().parse(text) if t.type == "fence"]
    assert blocks == [("suggestion", f"{correction}\n")] * is_shown
    assert (text.startswith("**Possible slip**"), "1 in" in text) == (True, False)
