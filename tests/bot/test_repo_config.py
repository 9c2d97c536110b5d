import pytest

from bot.errors import ConfigError
from bot.repo_config import RepoConfig, parse_config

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
