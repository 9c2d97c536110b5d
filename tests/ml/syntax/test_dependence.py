"""Masks of small programs, worked out by hand.

Each statement ends in a comment: its letter, then all that it depends on, directly or not.
"""

import random
import re
import textwrap
from itertools import compress

import pytest

from ml.syntax.source import parse

PYTHON = {
    "straight line": """
        def f(x):           # a
            y = x + 1       # b: a
            z = 2           # c
            w = y * z       # d: a b c
            return z        # e: c
    """,
    "a later assignment hides an earlier one": """
        def f():            # a
            x = 1           # b
            x = 2           # c
            x += 3          # d: c
            return x        # e: c d
    """,
    "if, elif and else": """
        def f():            # a
            x = 0           # b
            if p():         # c
                x = 1       # d: c
            elif q():       # e: c
                x = 2       # f: c e
            else:
                x = 3       # g: c e
            g()             # h
            return x        # i: c d e f g
    """,
    "a loop carries a value backwards": """
        def f(xs):          # a
            last = None     # b
            for x in xs:    # c: a
                g(last)     # d: a b c e
                last = x    # e: a c
            return 0        # f
    """,
    "a while condition depends on its body": """
        def f():            # a
            n = 9           # b
            while n:        # c: b d
                n -= 1      # d: b c
            else:
                g()         # e: b c d
            h()             # f
    """,
    "break skips the rest of the body, and no more": """
        def f():            # a
            x = 0           # b
            while True:     # c
                x = 1       # d: c
                if p():     # e: c
                    break   # f: c e
                x = 2       # g: c e
            h()             # h
            return x        # i: c d
    """,
    "continue": """
        def f():            # a
            x = 0           # b
            for _ in g():   # c
                h(x)        # d: b c e f h
                if p():     # e: c
                    x = 1   # f: c e
                    continue  # g: c e
                x = 2       # h: c e
    """,
    "an early return guards what follows, and its values go no further": """
        def f(p):           # a
            x = 1           # b
            if p:           # c: a
                x = 2       # d: a c
                return x    # e: a c d
            g()             # f: a c
            return x        # g: a b c
    """,
    "try": """
        def f():                    # a
            x = 0                   # b
            try:                    # c
                x = g()             # d
                x = h()             # e
            except OSError as e:    # f: c
                log(e, x)           # g: b c d e f
                y = 1               # h: c f
            else:
                y = x               # i: e
            return y                # j: c e f h i
    """,
    "finally sees values from paths that leave": """
        def f():            # a
            x = 0           # b
            try:            # c
                x = 1       # d
                return g()  # e
            finally:
                h(x)        # f: b d
    """,
    "match": """
        def f(p):                       # a
            y = 0                       # b
            match p:                    # c: a
                case [x, *rest] if x:   # d: a c
                    y = rest            # e: a c d
                case Point(y=z):        # f: a c d
                    y = z               # g: a c d f
                case _:                 # h: a c d f
                    y = 1               # i: a c d f h
            return y                    # j: a c d e f g h i
    """,
    "comprehensions, lambdas and inner functions shadow": """
        def f():                            # a
            x = 1                           # b
            k = 2                           # c
            g([x for x in range(3)])        # d
            g([x for x in x])               # e: b
            g(lambda x: x + k)              # f: c
            def inner(x): return x + k      # g: c
            return inner                    # h: c g
    """,
    "attributes and keywords are not variables": """
        def f():            # a
            x = 1           # b
            g(x=2)          # c
            return h().x    # d
    """,
    "changing a part of a value keeps its earlier writes": """
        def f(self):            # a
            xs = []             # b
            xs.append(1)        # c: b
            xs[0] = 2           # d: b c
            self.n = xs         # e: b c d
            self.m = 0          # f
            return self.n       # g: b c d e
    """,
    "with, unpacking, := and imports bind names": """
        def f():                        # a
            import os.path              # b
            with g() as (p, q):         # c
                r, *s = q               # d: c
            if (n := len(s)):           # e: c d
                pass                    # f: c d e
            return os.sep * n           # g: b c d e
    """,
}

JAVA = {
    "a use depends on the declaration too": """
        int f() {           // a
            int x;          // b
            x = 1;          // c: b
            x = 2;          // d: b
            return x;       // e: b d
        }
    """,
    "else if": """
        int f() {               // a
            int x = 0;          // b
            if (p())            // c
                x = 1;          // d: b c
            else if (q())       // e: c
                g();            // f: c e
            h();                // g
            return x;           // h: b c d
        }
    """,
    "for": """
        int f(int n) {                      // a
            int sum = 0;                    // b
            for (int i = 0; i < n; i++)     // c: a
                sum += i;                   // d: a b c
            g();                            // e
            return sum;                     // f: a b c d
        }
    """,
    "do while": """
        void f() {              // a
            int n = 3;          // b
            do {
                n--;            // c: b d
            } while (n > 0);    // d: b c
            g();                // e
        }
    """,
    "switch falls through until a break": """
        int f(int k) {          // a
            int x = 0;          // b
            switch (k) {        // c: a
                case 1:         // d: a c
                    x = 1;      // e: a b c d
                case 2:         // f: a c
                    g(x);       // g: a b c d e f
                    break;      // h: a c d f
                default:        // i: a c
                    h(x);       // j: a b c i
            }
            return 0;           // k
        }
    """,
    "arrow cases do not fall through": """
        int f() {               // a
            int x = 0;          // b
            switch (k()) {      // c
                case 1 ->       // d: c
                    x = 1;      // e: b c d
                default ->      // f: c
                    g(x);       // g: b c f
            }
            return x;           // h: b c d e
        }
    """,
    "try with resources": """
        int f() {                           // a
            int x = 0;                      // b
            try (Reader r = open()) {       // c
                x = r.read();               // d: b c
            } catch (IOException e) {       // e: c
                log(e);                     // f: c e
            } finally {
                g();                        // g
            }
            return x;                       // h: b c d
        }
    """,
    "early return": """
        int f(Object o) {           // a
            int x = 1;              // b
            if (o == null) {        // c: a
                x = 2;              // d: a b c
                return x;           // e: a b c d
            }
            return x;               // f: a b c
        }
    """,
    "a local shadows a field only within its block": """
        int f() {               // a
            x = 1;              // b
            {
                int x = 2;      // c
                g(x);           // d: c
                g(this.x);      // e: b
            }
            {
                int x = 3;      // f
                g(x);           // g: f
            }
            g(x -> x + 1);      // h
            return x;           // i: b
        }
    """,
    "a labelled break leaves both loops": """
        int f() {                       // a
            int x = 0;                  // b
            outer:
            while (true) {              // c
                for (int v : g()) {     // d: c
                    x = v;              // e: b c d
                    if (p())            // f: c d
                        break outer;    // g: c d f
                }
                x = 2;                  // h: b c d f
            }
            return x;                   // i: b c d e
        }
    """,
    "a method is not a variable, and a call changes its receiver": """
        int f() {                           // a
            int size = 1;                   // b
            List<Integer> xs = make();      // c
            xs.add(2);                      // d: c
            return xs.size();               // e: c d
        }
    """,
}

CASES = [("a.py", *case) for case in PYTHON.items()] + [("A.java", *case) for case in JAVA.items()]


@pytest.mark.parametrize(("path", "name", "program"), CASES, ids=[f"{c[0]} {c[1]}" for c in CASES])
def test_mask(path, name, program):
    program = textwrap.dedent(program)
    if path.endswith(".java"):
        program = f"class A {{{program}}}"
    notes = [re.search(r"(?:#|//) (\w)(?:: (.*))?$", line) for line in program.split("\n")]
    source = parse(path, program.encode())
    graph = source.graph(source.functions[0])
    letters = [notes[source.span(statement).start][1] for statement in graph.statements]

    mask = graph.mask()

    assert mask.diagonal().all()
    found = {
        letter: " ".join(sorted(set(compress(letters, row)) - {letter}))
        for letter, row in zip(letters, mask, strict=True)
    }
    assert found == {note[1]: note[2] or "" for note in notes if note}


def test_a_cut_mask_keeps_chains_through_the_statements_left_out():
    program = b"def f():\n while p():\n  a = 1\n  g(b)\n  b = a\n"
    source = parse("a.py", program)

    mask = source.graph(source.functions[0]).mask(4)

    assert mask.tolist()[3] == [False, True, True, True]


def random_block(chance, lines, depth):
    """Statements as (line, variable written, variable read, body), and their text in `lines`."""
    block = []
    for _ in range(chance.randrange(1, 4)):
        written, read = chance.choices("abc", k=2)
        keyword = chance.choice(["", "", "if", "while"]) if depth < 4 else ""
        lines.append(" " * depth + (f"{keyword} {read}:" if keyword else f"{written} = {read}"))
        line = len(lines) - 1
        body = keyword and random_block(chance, lines, depth + 1)
        block.append((line, keyword or written, read, body))
    return block


def interpret(block, writers, guard, depends):
    """Follow every path at once. `writers` holds the lines that may have set each variable."""
    for line, action, read, body in block:
        for _ in range(8 if action == "while" else 1):
            depends.setdefault(line, set()).update(writers[read], guard)
            after = interpret(body, writers, {line}, depends) if body else None
            merged = after and {name: writers[name] | after[name] for name in writers}
            if merged == writers:
                break
            writers = merged or {**writers, action: {line}}
    return writers


def test_masks_of_random_programs_agree_with_following_every_path():
    chance = random.Random(6)
    for _ in range(150):
        lines, depends = ["def f(a, b, c):"], {0: set()}
        interpret(random_block(chance, lines, 1), dict.fromkeys("abc", frozenset({0})), [], depends)
        for middle in depends:  # Warshall's closure
            for own in depends.values():
                own.update(depends[middle] if middle in own else ())
        source = parse("a.py", "\n".join(lines).encode())

        mask = source.graph(source.functions[0]).mask()

        found = [set(compress(range(len(lines)), row)) for row in mask]
        assert found == [depends[line] | {line} for line in range(len(lines))], "\n".join(lines)
