"""Reading a riskline.yml as people save it, and saying what is wrong with one."""

import difflib
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bot.errors import ConfigError
from bot.repo_config import PathRule, RepoConfig, ReviewConfig, Section, Skip, TriageConfig

CONFIG_PATHS = (".github/riskline.yml", ".github/riskline.yaml")
MAX_BYTES = 65_536
_MAX_VALUES = 10_000  # with aliases expanded
_MAX_DEPTH = 10
_HINTS = {  # by a word of PyYAML's complaint
    "alias": "put quotes around a pattern that starts with *",
    r"'\t'": "use spaces, not tabs",
    "'`'": "leave out the Markdown fence",
}
_SHADOW = re.compile(r"""^shadow *: *["']?(true|yes|on)\b""", re.IGNORECASE | re.MULTILINE)

_Where = tuple[str | int, ...]

_SECTIONS: dict[_Where, type[Section]] = {
    (): RepoConfig,
    ("review",): ReviewConfig,
    ("review", "skip"): Skip,
    ("review", "paths"): PathRule,
    ("triage",): TriageConfig,
}


class ConfigFile(NamedTuple):
    path: str
    content: bytes


def parse_config(content: bytes, name: str) -> RepoConfig:
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{name} is larger than {MAX_BYTES:,} bytes")
    lines: dict[_Where, int] = {}
    text = ""
    try:
        # Copied from a web page, a file may have no-break spaces, which YAML takes for letters.
        text = yaml.reader.Reader(content).buffer.rstrip("\0").replace("\xa0", " ")
        root = yaml.compose(text, yaml.SafeLoader)
        said = (root and _plain(root, (), lines, count())) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        complaint = f"{error.context} {error.problem}"
        hint = "".join(f" ({advice})" for sign, advice in _HINTS.items() if sign in complaint)
        legible = {"shadow": True} if _SHADOW.search(text.lstrip("\ufeff")) else {}
        raise ConfigError(f"{name}, line {line}: {error.problem}{hint}", legible) from None
    except (yaml.YAMLError, ValueError, OverflowError):  # the last two for escapes past Unicode
        raise ConfigError(f"{name} is not text in UTF-8 or UTF-16") from None
    except RecursionError:
        raise ConfigError(f"{name} is nested too deeply") from None
    try:
        return RepoConfig.model_validate(said)
    except ValidationError as error:
        problems = [f"{name}, {_describe(problem, lines)}" for problem in error.errors()[:10]]
        raise ConfigError("\n".join(problems), _legible(said, ())) from None


def _legible(said: Any, where: _Where) -> dict[str, Any]:
    """The keys of an invalid file that make sense alone, a misspelt one as what it likely is."""
    section, kept = _SECTIONS[where], {}
    for key, value in said.items() if isinstance(said, dict) else ():
        for name in difflib.get_close_matches(key, section.model_fields, 1):
            if (*where, name) in _SECTIONS and name != "paths":
                kept[name] = _legible(value, (*where, name))
            else:
                with suppress(ValidationError):
                    kept |= section.model_validate({name: value}).stated()
    return kept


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
        if re.search("[\0\ud800-\udfff]", node.value):
            raise refuse("an escape stands for no character", node)
        return None if node.tag.endswith(":null") else node.value.strip()
    if isinstance(node, yaml.SequenceNode):
        items = [item for item in node.value if not item.tag.endswith(":null")]
        return [_plain(item, (*where, n), lines, seen) for n, item in enumerate(items)]
    mapping = {}
    for key_node, value_node in node.value:
        if not isinstance(key_node, yaml.ScalarNode):
            raise refuse("a key must be a plain word", key_node)
        key = _plain(key_node, where, lines, seen) or key_node.value
        if _section_at(where):
            key = key.strip().lower().replace("-", "_")
        if (*where, key) in lines:
            raise refuse(f"{key} is already set on line {lines[*where, key]}", key_node)
        lines[*where, key] = key_node.start_mark.line + 1
        if (value := _plain(value_node, (*where, key), lines, seen)) is not None:
            mapping[key] = value
        elif (section := _section_at(where)) and key not in section.model_fields.keys() - {
            "fail_above"
        }:
            # An empty key says nothing. But a misspelt one is reported, and this null is a value.
            mapping[key] = None
    return mapping


def _section_at(where: _Where) -> type[Section] | None:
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
    if key.rpartition(".")[2] in ("threshold", "fail_above"):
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
