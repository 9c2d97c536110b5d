"""What the slip head is shown. These tests need no weights."""

import random

import numpy as np
import pytest

from ml.slips.facts import FACTS, describe
from ml.slips.kinds import Choice
from ml.slips.reader import Reader
from ml.syntax.source import Source, parse
from tests.support.slips import JAVA, PYTHON, mangled

FILES = [("a.py", PYTHON), ("A.java", JAVA)]


def every_site(source):
    reader = Reader(source)
    return reader, reader.sites(filter(source.is_code, range(len(source.lines))))


def shown(reader, located):
    """All that the head sees of a site, by option."""
    words = []

    def number(word):
        words.append(word)
        return len(words) - 1

    described = describe(reader.stream, [located], number)
    context = [words[n] for n in described.context[0]]
    return {
        option: (context, [words[n] for n in own], dict(zip(FACTS, facts.tolist(), strict=True)))
        for option, own, facts in zip(
            located.site.options, described.words, described.facts, strict=True
        )
    }


def facts_at(text, line, written):
    reader, sites = every_site(parse("a.py", text.encode()))
    [located] = [s for s in sites if s.line == line and s.site.options[0] == written]
    return {option: facts for option, (_, _, facts) in shown(reader, located).items()}


@pytest.mark.parametrize(("path", "text"), FILES, ids=["python", "java"])
def test_nothing_tells_the_head_which_option_is_written(path, text):
    source = parse(path, text.encode())
    reader, sites = every_site(source)
    assert {located.site.choice for located in sites} == set(Choice)

    for located in sites:
        site, before = located.site, shown(reader, located)
        for option in site.options[1:]:
            content = source.content[: site.start] + option + source.content[site.end :]
            other, found = every_site(Source(content, source.language))
            [twin] = [
                s for s in found if (s.site.choice, s.site.start) == (site.choice, site.start)
                and site.options[0] in s.site.options
            ]  # fmt: skip
            after = shown(other, twin)
            for either in (site.options[0], option):
                assert after[either] == before[either], (site.rewrite(source.content, 0), either)


def test_spacing_and_comments_change_nothing():
    spaced = PYTHON.replace(" += ", "+=").replace(", ", " ,  ").replace("\n", "  # why\r\n")
    described = []
    for text in (PYTHON, spaced):
        reader, sites = every_site(parse("a.py", text.encode()))
        described.append(describe(reader.stream, sites, len))

    np.testing.assert_array_equal(described[0].facts, described[1].facts)
    np.testing.assert_array_equal(described[0].words, described[1].words)


def test_a_value_that_nothing_else_reads_is_a_fact():
    facts = facts_at("def f(a, b):\n    c = a + 2\n    g(b)\n    return b\n", 3, b"b")

    assert [name for name in facts if facts[name]["only_reader"]] == [b"c"]


def test_a_variable_is_null_only_where_its_test_says_so():
    text = "def f(a, b):\n    if a is None:\n        g(b)\n    else:\n        h(b)\n"

    inside, otherwise = (facts_at(text, line, b"b")[b"a"] for line in (2, 4))

    assert (bool(inside["known_null"]), bool(inside["known_not_null"])) == (True, False)
    assert (bool(otherwise["known_null"]), bool(otherwise["known_not_null"])) == (False, True)


def test_arguments_are_held_against_the_parameters_of_the_callee():
    text = "def copy(source, target): ...\ndef f(source, target):\n    copy(target, source)\n"

    facts = facts_at(text, 2, b"target, source")

    assert facts[b"source, target"]["like_parameter"] > facts[b"target, source"]["like_parameter"]
    assert facts[b"target, source"]["is_other_parameter"]


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        ("min_x = box.x - pad\nmin_y = box.x - pad\n", [b"x", b"y"]),
        ("a.setWidth(b.maxWidth)\na.setHeight(b.maxWidth)\n", [b"maxWidth", b"maxHeight"]),
        ("read_size = f(MAX_READ)\nwrite_size = f(MAX_READ)\n", [b"MAX_READ", b"MAX_WRITE"]),
    ],
)
def test_a_copy_is_offered_its_own_renaming(lines, options):
    _, sites = every_site(parse("a.py", lines.encode()))

    assert [s.site.options for s in sites if s.site.support < 0 and s.line == 1] == [options]


@pytest.mark.parametrize(("path", "text"), FILES, ids=["python", "java"])
def test_mangled_code_gives_sites_within_their_lines_and_finite_facts(path, text):
    chance = random.Random(5)
    for _ in range(100):
        source = parse(path, mangled(text, chance))
        reader, sites = every_site(source)

        assert np.isfinite(describe(reader.stream, sites, len).facts).all(), source.content
        assert not any(b"\n" in s.site.rewrite(source.content, 1) for s in sites), source.content
