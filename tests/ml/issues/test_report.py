import math

import pytest

from ml.issues.report import Frame, Report
from ml.issues.terms import Documents, count_terms


def terms(text):
    return set(count_terms(text.encode())[:, 0].tolist())


def test_identifiers_are_split_stemmed_and_kept_whole():
    assert terms("readTimeouts") == terms("read_timeouts") > terms("the timeout of reading")
    assert terms("HTTPServer") > terms("http server")


def test_bm25_is_the_textbook_formula():
    documents = Documents([count_terms(text) for text in (b"cat cat dog", b"", b"dog", b"eel eel")])
    query = count_terms(b"cat fish")

    scores = documents.search(query).bm25(query)

    expected = math.log(1 + 3.5 / 1.5) * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 1.5))
    assert scores.tolist() == pytest.approx([expected, 0, 0, 0])


@pytest.mark.parametrize(
    ("body", "frames"),
    [
        (
            'File "main.py", line 1, in <module>\r\n  File "C:\\shop\\cart.py", line 9, in add',
            [Frame(("C:", "shop", "cart"), "add"), Frame(("main",), "")],
        ),
        ("shop/__init__.py:12: in load", [Frame(("shop",), "load")]),
        (
            "\tat a.b.Cart$Item.price(Cart.java:3)\n\tat base/c.Task.run(Task.java:8)",
            [Frame(("a", "b", "Cart"), "price"), Frame(("c", "Task"), "run")],
        ),
    ],
    ids=["python", "pytest", "java"],
)
def test_frames_come_innermost_first(body, frames):
    assert Report("Crash", body).frames == frames


def test_template_comments_are_not_part_of_the_report():
    assert Report(" Crash ", "<!-- Describe\nthe bug -->It fails.").text == "Crash\nIt fails."


def test_messages_lose_the_parts_that_vary():
    report = Report("Crash", "KeyError: no such coupon 'X1' in order 42")

    assert report.messages == [b"no such coupon"]
