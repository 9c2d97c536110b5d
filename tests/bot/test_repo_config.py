import json
import random
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from bot.config_file import parse_config
from bot.config_layers import Layer, combine
from bot.config_reference import json_schema, with_key_table
from bot.errors import ConfigError
from bot.repo_config import RepoConfig

DOCS = Path(__file__).parents[2] / "docs"
CLEAN = "review:\n  threshold: 0.3\n  max_comments: 2\nignore:\n  - legacy/\n"


def parse(text):
    return parse_config(text if isinstance(text, bytes) else text.encode(), "riskline.yml")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("0.3", '"0.3"'),
        CLEAN.replace("0.3", "30%"),
        CLEAN.replace("max_comments", "Max-Comments"),
        CLEAN.replace("\n  - legacy/", " legacy/"),
        f"---\n{CLEAN}triage:\nshadow: no\n",
    ],
    ids=ascii,
)
def test_files_as_people_save_them_read_like_a_clean_one(saved):
    config = parse(saved)

    assert config == parse(CLEAN)
    assert (config.review.threshold, config.review.max_comments, config.ignore) == (
        0.3,
        2,
        ("legacy/",),
    )


@pytest.mark.parametrize("text", ["", "# Nothing yet.\n", "review:\nignore:\n  -\n"])
def test_an_empty_file_or_section_means_the_defaults(text):
    assert parse(text) == RepoConfig()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "review:\n  treshold: 0.3",
            "line 2: unknown key review.treshold; did you mean threshold?",
        ),
        ("max_comments: 1", "line 1: unknown key max_comments; did you mean review.max_comments?"),
        ("reveiw:\n", "line 1: unknown key reveiw; did you mean review?"),
        ("review:\n  threshold: 30", "line 2: review.threshold should be from 0 to 1"),
        ("review:\n  threshold: 0,3", "like 0.3 or 30%, not 0,3"),
        ("review:\n  threshold: .nan", "line 2: review.threshold should be from 0 to 1"),
        ("review:\n\n  max_comments: -1", "line 3: review.max_comments: should be greater"),
        ("shadow: true\nshadow: false", "line 2: shadow is already set on line 1"),
        ("review: false", "line 1: review should hold keys and values"),
        ("review:\n  paths:\n    - match: a", "line 3: review.paths.threshold is missing"),
        ("ignore:\n  - *.py", "put quotes around a pattern that starts with *"),
        ("ignore:\n  - !keep.py", "line 2: put quotes around a value that starts with !"),
        ("review:\n\tthreshold: 1", "use spaces, not tabs"),
        ("- a", "line 1: the file should hold keys and values"),
        (b"ignore: caf\xe9", "is not text in UTF-8 or UTF-16"),
        ("#" * 70_000, "is larger than 65,536 bytes"),
        ("[" * 5000, "nested too deeply"),
        ("ignore: &a [*a]", "too many values, or too deeply nested"),
        (
            "\n".join(f"k{n}: &k{n} [{f'*k{n - 1},' * 9 if n else 1}]" for n in range(9)),
            "too many values",
        ),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(ConfigError) as error:
        parse(text)

    assert message in str(error.value)


def test_patterns_follow_gitignore_and_the_last_path_rule_wins():
    config = parse("""
        ignore: ["*.gen.py", "!keep.gen.py", ./scripts]
        review:
          threshold: 0.5
          skip: {base_branches: [1.10]}
          paths: [{match: "billing/**", threshold: 0.1}, {match: billing/ui, threshold: 0.9}]
    """)

    paths = ("a/b.gen.py", "a/keep.gen.py", "scripts/a.py", "a/scripts/a.py")
    assert list(map(config.ignores, paths)) == [True, False, True, False]
    paths = ("a.py", "billing/a.py", "billing/ui/a.py")
    assert list(map(config.review.threshold_for, paths)) == [0.5, 0.1, 0.9]
    assert config.review.skip.base_branches == ("1.10",)


def test_mangled_files_are_read_or_refused_but_never_crash():
    rich = CLEAN + "triage: {labels: {a/: b}, only_labels: [x]}\nshadow: &s no\n"
    pieces = [
        *"[]{}:,-*&!|>#%?'\"\\\t\n ",
        "*s",
        "<<: ",
        "~",
        "1e999",
        "!!set ",
        "---\n",
        "\0",
        "é",
    ]
    pieces += [r'"\ud800"', r'"\UFFFFFFFF"', "paths: ", "threshold: ", "fail_above: ", "skip: "]
    rng, refused = random.Random(0), 0
    for _ in range(1500):
        text = rich
        for _ in range(rng.randint(1, 3)):
            at = rng.choice(
                [rng.randrange(len(text)), text.find(" ", rng.randrange(len(text))) + 1]
            )
            text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(4) :]
        layer = Layer.read("riskline.yml", text.encode(), {})

        config = combine(layer)

        assert RepoConfig.model_validate_json(config.model_dump_json()) == config
        assert layer.problem.startswith("riskline.yml") or config == parse(text)
        refused += bool(layer.problem)
    assert 20 < refused < 1480


def test_the_manual_and_the_schema_are_those_of_the_model():
    manual = (DOCS / "configuration.md").read_text()

    assert "| `review.skip.labels` | `[]` |" in manual
    assert with_key_table(manual) == manual, "run `make reference`"
    assert (DOCS / "riskline.schema.json").read_text() == json_schema(), "run `make reference`"


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        (CLEAN, True),
        ("review: {threshold: 30%, fail_above: null, skip: {labels: wip}}\ntriage:", True),
        ("review: {paths: [{match: a, threshold: '0.3'}]}\ntriage: {labels: {a: b}}", True),
        ("review: {threshold: 30}", False),
        ("review: {threshold: 130%}", False),
        ("review: {max_comments: 26}", False),
        ("review: {paths: [{match: a}]}", False),
        ("reveiw: {}", False),
    ],
)
def test_an_editor_and_riskline_agree(text, is_valid):
    editor = Draft202012Validator(json.loads(json_schema()))

    assert editor.is_valid(yaml.safe_load(text)) == is_valid
    assert (not Layer.read("riskline.yml", text.encode(), None).problem) == is_valid


def layer(text, last_valid=None):
    return Layer.read("riskline.yml", text.encode(), last_valid and parse(last_valid).stated())


def test_a_repository_wins_over_its_owner_key_by_key():
    owners = layer("review: {threshold: 0.5, fail_above: 0.9, skip: {labels: a, titles: b}}")
    own = layer("review: {fail_above: null, skip: {labels: c}}")

    assert combine(owners, own) == parse("review: {threshold: 0.5, skip: {labels: c, titles: b}}")


@pytest.mark.parametrize(
    ("invalid", "in_force"),
    [
        ("review: [", CLEAN),
        ("shadow: true\nreview: [", f"shadow: true\n{CLEAN}"),
        ("review: {threshold: 0, max_comments: 9, drafts: true, typo: 1}", CLEAN),
        ("review: {threshold: 0.6, max_comments: many}", CLEAN.replace("0.3", "0.6")),
        ("review: {max_coments: 0}", CLEAN.replace(": 2", ": 0")),
        ("ignore: new/\ntypo: 1", CLEAN.replace("  - ", "  - new/\n  - ")),
    ],
)
def test_an_invalid_file_keeps_the_last_valid_one_and_can_only_quieten_it(invalid, in_force):
    assert combine(layer(invalid, CLEAN)) == parse(in_force)
