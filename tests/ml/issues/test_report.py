import random

import pytest

from ml.issues.intent import is_worth_answering
from ml.issues.report import MAX_CHARACTERS, Report, terms_in
from ml.issues.traces import Frame
from tests.support import shop as story

PYTHON_CHAIN = """Traceback (most recent call last):
  File "/usr/lib/python3.11/site-packages/shop/cart.py", line 3, in add
  File "/usr/lib/python3.11/site-packages/shop/stock.py", line 8, in reserve
KeyError: 'pen'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "main.py", line 1, in run
"""
JAVA_CHAIN = """a.Failure: wrapped
\tat a.Shop.lambda$open$0(Shop.java:3)
Caused by: java.lang.NullPointerException
\tat a.Cart$Item.<init>(Cart.java:9)
\t... 4 more
"""
TEMPLATE = """<!-- Please describe
the bug -->
### Describe the bug
{}
**Steps to reproduce:**
- [x] I searched the existing issues

### Versions
numpy==1.26.4
Python version: 3.11.2
pandas           : 2.2.0
OS: Ubuntu
"""
SITE = ("", "usr", "lib", "python3.11", "site-packages", "shop")
TRACES = {
    "windows": (
        'File "main.py", line 1, in <module>\r\n  File "C:\\shop\\cart.py", line 9, in add',
        [(("C:", "shop", "cart"), "add"), (("main",), "")],
    ),
    "chained": (
        PYTHON_CHAIN,
        [((*SITE, "stock"), "reserve"), ((*SITE, "cart"), "add"), (("main",), "run")],
    ),
    "pytest": (
        "shop/__init__.py:12: in load\nE   ValueError\n\nshop/cart.py:7: ValueError",
        [(("shop", "cart"), ""), (("shop",), "load")],
    ),
    "ipython": (
        "~/shop/a.py in one(x)\nFile ~/shop/cart.py:9, in Cart.add(self)",
        [(("~", "shop", "cart"), "add"), (("~", "shop", "a"), "one")],
    ),
    "java on one line": (
        "at a.b.Cart$Item.price(Cart.java:3) at base/c.Task$1.run(Unknown Source)",
        [(("a", "b", "Cart"), "price"), (("c", "Task"), "run")],
    ),
    "caused by": (JAVA_CHAIN, [(("a", "Cart"), "Item"), (("a", "Shop"), "open")]),
    "debugger": ("GiftCart(Cart).addItem(String) line: 48", [(("Cart",), "addItem")]),
}


@pytest.mark.parametrize("kind", TRACES)
def test_frames_come_nearest_the_fault_first(kind):
    body, frames = TRACES[kind]

    assert Report("Crash", body).frames == [Frame(*frame) for frame in frames]


def test_a_template_and_its_version_dump_are_not_the_reporters_words():
    report = Report("Crash", TEMPLATE.format("Saving fails since version 2.1 of the shop."))

    assert report.sections.prose == "Saving fails since version 2.1 of the shop."
    assert report.sections.code == ""
    assert "Please" not in report.text


def test_code_and_logs_are_told_from_prose():
    body = (
        "It hangs, see https://example.com/docs/page\n```python\n# my cart\n```\n>>> cart.pay()\n"
        "2024-01-02 10:00:01 INFO started\n2024-01-02 10:00:02 ERROR no till"
    )

    sections = Report("Hang", body).sections

    assert sections.prose == "It hangs, see"
    assert sections.code == "# my cart\n>>> cart.pay()\n2024-01-02 10:00:02 ERROR no till"


def test_messages_come_from_errors_and_quotations():
    report = Report("Crash", 'KeyError: no such coupon\nIt says "till is closed!" to me')

    assert list(report.messages.values()) == ["no such coupon", "till is closed"]


def test_permalinks_give_a_file_and_a_line():
    body = "See https://github.com/a/b/blob/0a1b2c/src/my%20shop/cart.py#L12-L14."

    assert Report("Crash", body).links == {("src", "my shop", "cart"): 12}


def test_names_in_a_reproduction_are_spelled_out():
    body = ">>> import shop.tax as t\n>>> from shop import (Cart as C,\n  pay)\n>>> C.add(t.rate)"

    assert set(Report("Crash", body).used_names) >= {
        ("shop", "Cart", "add"),
        ("shop", "pay"),
        ("shop", "tax", "rate"),
    }


@pytest.mark.parametrize(
    "title", ["调用add_item时崩溃", "add_itemが失敗する", "Ошибка в add_item", "“add_item” échoue"]
)
def test_identifiers_are_found_in_any_language(title):
    assert b"add_item" in Report(title, None).code_words


def test_only_the_first_65536_characters_are_read():
    body = "x " * (MAX_CHARACTERS // 2 - 3) + "near far"

    assert Report("", body).words == {b"x", b"near", b"f"}


def read_fully(report):
    for part in ("zones", "phrases", "used_names", "links", "wording", "code_lines", "names"):
        getattr(report, part)
    is_worth_answering(report)
    assert all(frame.path for frame in report.frames)
    assert report.code_words <= report.words
    assert set(terms_in(report.title)[:, 0]) <= set(report.terms[:, 0])


def test_any_mixture_of_fragments_can_be_read():
    chance = random.Random(0)
    texts = [TEMPLATE, story.BODY, *(body for body, _ in TRACES.values())]
    texts += ["from . import (", "import a.b as", "/blob/x/a#L1", "\0\ud800é中\r", "```", '"\\']
    for _ in range(300):
        pieces = (chance.choice(texts) for _ in range(chance.randrange(12)))
        body = "".join(p[chance.randrange(len(p)) :][: chance.randrange(90)] for p in pieces)
        read_fully(Report(body[:20], body))


@pytest.mark.parametrize("unit", ["a", "a.", " ", "at a.", "a(", "<!--", "from a import (\n", "1."])
def test_the_longest_body_can_be_read_whatever_it_repeats(unit):
    read_fully(Report("Crash", unit * MAX_CHARACTERS))
