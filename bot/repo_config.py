"""A repository's .github/riskline.yml: what it may say, and how it is read."""

import difflib
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import Annotated, Any, TypeVar

import yaml
from pathspec import GitIgnoreSpec
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)
from pydantic_core import ErrorDetails

from bot.errors import ConfigError

CONFIG_PATHS = (".github/riskline.yml", ".github/riskline.yaml")
MAX_BYTES = 65_536
_MAX_VALUES = 10_000  # with aliases expanded
_MAX_DEPTH = 10
_HINTS = {  # by a word of PyYAML's complaint
    "alias": "put quotes around a pattern that starts with *",
    r"'\t'": "use spaces, not tabs",
    "'`'": "leave out the Markdown fence",
}

T = TypeVar("T")
_Where = tuple[str | int, ...]


@lru_cache(maxsize=1024)
def _compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)


def matches(path: str, *patterns: str) -> bool:
    """By gitignore's rules."""
    return bool(patterns) and _compiled(patterns).match_file(path)


def _from_percent(value: Any) -> Any:
    is_percent = isinstance(value, str) and value.endswith("%")
    return float(value[:-1]) / 100 if is_percent else value


def _checked_pattern(pattern: str) -> str:
    _compiled((pattern,))
    return pattern.removeprefix(".") if pattern.startswith("./") else pattern


Probability = Annotated[float, Field(ge=0, le=1), BeforeValidator(_from_percent)]
Pattern = Annotated[str, AfterValidator(_checked_pattern)]
Many = Annotated[tuple[T, ...], BeforeValidator(lambda v: [v] if isinstance(v, str | dict) else v)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Skip(_Section):
    authors: Many[str] = ()
    labels: Many[str] = ()
    titles: Many[str] = ()
    base_branches: Many[str] = ()


class PathRule(_Section):
    match: Pattern
    threshold: Probability


class ReviewConfig(_Section):
    enabled: bool = True
    threshold: Probability = 0.11  # as on the card of the shipped line model
    max_comments: int = Field(3, ge=0, le=25)
    fail_above: Probability | None = None
    drafts: bool = False
    annotations: bool = False
    skip: Skip = Skip()
    paths: Many[PathRule] = ()

    def threshold_for(self, path: str) -> float:
        """The last matching rule decides, as in gitignore."""
        rules = (rule for rule in reversed(self.paths) if matches(path, rule.match))
        return next((rule.threshold for rule in rules), self.threshold)


class TriageConfig(_Section):
    enabled: bool = True
    threshold: Probability = 0.7
    max_files: int = Field(3, ge=1, le=10)
    only_labels: Many[str] = ()
    skip_labels: Many[str] = ("security",)
    labels: dict[Pattern, str] = {}


class RepoConfig(_Section):
    shadow: bool = False
    review: ReviewConfig = ReviewConfig()
    triage: TriageConfig = TriageConfig()
    ignore: Many[Pattern] = ()

    def ignores(self, path: str) -> bool:
        return matches(path, *self.ignore)


_SECTIONS: dict[_Where, type[_Section]] = {
    (): RepoConfig,
    ("review",): ReviewConfig,
    ("review", "skip"): Skip,
    ("review", "paths"): PathRule,
    ("triage",): TriageConfig,
}


def parse_config(content: bytes, name: str) -> RepoConfig:
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{name} is larger than {MAX_BYTES:,} bytes")
    lines: dict[_Where, int] = {}
    try:
        # Copied from a web page, a file may have no-break spaces, which YAML takes for letters.
        text = yaml.reader.Reader(content).buffer.rstrip("\0").replace("\xa0", " ")
        root = yaml.compose(text, yaml.SafeLoader)
        return RepoConfig.model_validate((root and _plain(root, (), lines, count())) or {})
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        said = f"{error.context} {error.problem}"
        hint = "".join(f" ({advice})" for sign, advice in _HINTS.items() if sign in said)
        raise ConfigError(f"{name}, line {line}: {error.problem}{hint}") from None
    except yaml.YAMLError:
        raise ConfigError(f"{name} is not text in UTF-8 or UTF-16") from None
    except RecursionError:
        raise ConfigError(f"{name} is nested too deeply") from None
    except ValidationError as error:
        problems = [f"{name}, {_describe(problem, lines)}" for problem in error.errors()[:10]]
        raise ConfigError("\n".join(problems)) from None


def _plain(node: yaml.Node, where: _Where, lines: dict[_Where, int], seen: Iterator[int]) -> Any:
    """A node as lists, dictionaries and strings, so that a branch named 1.10 stays that."""

    def refuse(problem: str, at: yaml.Node) -> yaml.MarkedYAMLError:
        return yaml.MarkedYAMLError(problem=problem, problem_mark=at.start_mark)

    lines.setdefault(where, node.start_mark.line + 1)
    if next(seen) > _MAX_VALUES or len(where) > _MAX_DEPTH:
        raise refuse("too many values, or too deeply nested", node)
    if node.tag.startswith("!"):
        raise refuse("put quotes around a value that starts with !", node)
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value.strip()
    if isinstance(node, yaml.SequenceNode):
        items = [item for item in node.value if not item.tag.endswith(":null")]
        return [_plain(item, (*where, n), lines, seen) for n, item in enumerate(items)]
    mapping = {}
    for key_node, value_node in node.value:
        if not isinstance(key_node, yaml.ScalarNode):
            raise refuse("a key must be a plain word", key_node)
        key = key_node.value
        if _section_at(where):
            key = key.strip().lower().replace("-", "_")
        if (*where, key) in lines:
            raise refuse(f"{key} is already set on line {lines[*where, key]}", key_node)
        lines[*where, key] = key_node.start_mark.line + 1
        if (value := _plain(value_node, (*where, key), lines, seen)) is not None:
            mapping[key] = value
        elif (section := _section_at(where)) and key not in section.model_fields:
            mapping[key] = None  # an empty key means its default, but a misspelt one is reported
    return mapping


def _section_at(where: _Where) -> type[_Section] | None:
    return _SECTIONS.get(tuple(part for part in where if isinstance(part, str)))


def _describe(problem: ErrorDetails, lines: dict[_Where, int]) -> str:
    where = problem["loc"]
    line = next(lines[where[:n]] for n in range(len(where), -1, -1) if where[:n] in lines)
    key = ".".join(part for part in where if isinstance(part, str)) or "the file"
    if problem["type"] == "extra_forbidden":
        return f"line {line}: unknown key {key}{_likely_key(where)}"
    if problem["type"] in ("model_type", "dict_type"):
        return f"line {line}: {key} should hold keys and values, as in `key: value`"
    if problem["type"] == "missing":
        return f"line {line}: {key} is missing"
    given = str(problem["input"])[:60]
    if where[-1] in ("threshold", "fail_above"):
        return f"line {line}: {key} should be from 0 to 1, like 0.3 or 30%, not {given}"
    return f"line {line}: {key}: {problem['msg'].removeprefix('Input ')}, not {given}"


def _likely_key(where: _Where) -> str:
    """A near miss in the same section, or the same key in another."""
    key, section = str(where[-1]), _section_at(where[:-1])
    elsewhere = [
        ".".join([*map(str, at), key]) for at, s in _SECTIONS.items() if key in s.model_fields
    ]
    near = difflib.get_close_matches(key, section.model_fields if section else [], 1)
    return f"; did you mean {(elsewhere or near)[0]}?" if elsewhere or near else ""
