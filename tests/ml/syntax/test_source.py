import random

import javalang
import pytest

from ml.syntax.flow import Kind
from ml.syntax.source import parse
from tests.support import shop
from tests.support.slips import mangled

PYTHON = '''#!/usr/bin/env python
"""A module.

More words.
"""

QUERY = """
select 1
"""


class Parser:
    # A comment.
    @staticmethod
    def feed(text):  # trailing
        """Words."""

        def inner():
            return [
                text,
            ]
'''

JAVA = """package a;

/** Words.
 * More.
 */
class Outer {
    static int count;

    Outer(int start) {
        count = start; // trailing
    }

    class Inner {
        @Deprecated
        int sum(int[] values) throws Exception {
            int total = 0;
            for (int value : values) {
                if (value < 0) continue;
                else if (value > 9) break;
                total += value;
            }
            while (total > 99) total /= 2;
            try {
                check(total);
            } catch (RuntimeException e) {
                throw new Exception(e);
            }
            return total;
        }
    }
}
"""


def code_lines(path, text):
    source = parse(path, text if isinstance(text, bytes) else text.encode())
    return [line + 1 for line in range(len(source.lines)) if source.is_code(line)]


def every_graph(source):
    return [source.graph(function) for function in [None, *source.functions]]


def test_comments_docstrings_blanks_and_punctuation_are_not_code():
    assert code_lines("a.py", PYTHON) == [7, 8, 12, 14, 15, 18, 19, 20]
    assert code_lines("A.java", JAVA)[:6] == [1, 6, 7, 9, 10, 13]


def test_functions_are_named_by_what_holds_them():
    def outline(path, text):
        return [(f.name, f.name_line + 1, f.end) for f in parse(path, text.encode()).functions]

    assert outline("a.py", PYTHON) == [("Parser.feed", 15, 21), ("Parser.feed.inner", 18, 21)]
    assert outline("A.java", JAVA) == [("Outer.Outer", 9, 11), ("Outer.Inner.sum", 15, 29)]


def test_lines_end_at_line_feeds_only():
    text = "a = 'x\x0cy\u2028z'\r\n# b\rc\r\nd = 1".encode() + b"\ne = '\xe9'\n"

    assert code_lines("a.py", b"\xef\xbb\xbf" + text) == [1, 3, 4]


def test_java_statements_are_those_that_javalang_finds():
    kinds = {
        "IfStatement": Kind.CONDITION,
        "ForStatement": Kind.LOOP,
        "WhileStatement": Kind.LOOP,
        "TryStatement": Kind.TRY,
        "ReturnStatement": Kind.RETURN,
        "ThrowStatement": Kind.RAISE,
        "BreakStatement": Kind.BREAK,
        "ContinueStatement": Kind.CONTINUE,
    }
    nodes = [node for _, node in javalang.parse.parse(JAVA) if type(node).__name__ in kinds]
    source = parse("A.java", JAVA.encode())

    statements = [s for graph in every_graph(source) for s in graph.statements]

    ours = [(source.span(s).start + 1, s.kind) for s in statements if s.kind in kinds.values()]
    assert ours == [(node.position.line, kinds[type(node).__name__]) for node in nodes]
    assert len(ours) == 9


@pytest.mark.parametrize(("path", "text"), [("a.py", PYTHON + shop.INVOICE), ("A.java", JAVA)])
def test_mangled_code_still_gives_sound_graphs(path, text):
    chance = random.Random(1)
    for _ in range(300):
        source = parse(path, mangled(text, chance))
        for graph in every_graph(source):
            mask = graph.mask().astype(int)
            assert ((mask @ mask > 0) == mask).all(), source.content
            assert all(source.span(s).stop <= len(source.lines) for s in graph.statements)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "def f():\n return " + " + ".join(["x"] * 5000)),
        (
            "a.py",
            "def f():\n"
            + "".join(f"{' ' * depth}if x:\n" for depth in range(1, 200))
            + " " * 200
            + "y",
        ),
        ("A.java", "class A { void f() {" + "if (x) y(); else " * 2000 + "z(); } }"),
        ("A.java", "class A { void f() {" + "{" * 2000 + "y();" + "}" * 2000 + "} }"),
    ],
    ids=["long sum", "deep ifs", "long else-if", "deep blocks"],
)
def test_depth_does_not_exhaust_the_stack(path, text):
    source = parse(path, text.encode())

    assert len(source.graph(source.functions[0]).statements) > 1


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_long_run_of_comments_is_one_node_and_moves_no_line(ending):
    comments = "    # off = 1\n\n" * 500
    text = f"def f():\n{comments}    a = '''\n{comments}# '''\n{comments}    return a < 2\n"

    source = parse("a.py", text.replace("\n", ending).encode())

    assert not source.root.has_error
    assert source.root.descendant_count < 30
    assert [(f.start, f.end) for f in source.functions] == [(0, 3004)]
    assert (source.is_code(1), source.is_code(1002), source.is_code(3003)) == (False, True, True)
    assert source.captures(source.language.choices_query, range(3003, 3004))["operator"]
