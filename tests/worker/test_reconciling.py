import pytest

from bot.github.objects import ChangedFile
from ml.lines.results import Finding
from worker.markdown import Links
from worker.reconciling import anchored

PATCH = "@@ -1,2 +10,5 @@\n ...\n@@ -9 +20 @@ def f():\n ...\n@@ -30,2 +40,0 @@"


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
    finding = Finding("a.py", *lines, 0.3, True, [("Why.",)], ("What.",), ["x = 1"])

    comments = anchored([finding], [ChangedFile(filename="a.py", patch=PATCH)], Links("web"))

    assert [(comment.start_line, comment.line) for comment in comments] == anchors
