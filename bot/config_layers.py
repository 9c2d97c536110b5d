"""A repository's settings laid over its owner's, and what holds while either file is invalid."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from bot.config_file import parse_config
from bot.errors import ConfigError
from bot.repo_config import RepoConfig

Keys = dict[str, Any]

_SECTIONS = ("review", "skip", "triage")
_SILENCE: Keys = {
    "review": {"max_comments": 0, "fail_above": None, "annotations": False},
    "triage": {"enabled": False},
}
# Of a key's old and new value, the one that says less. Other keys keep the old.
_QUIETER: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(["shadow", "threshold"], max),
    **dict.fromkeys(["enabled", "drafts", "annotations", "max_comments", "max_files"], min),
    **dict.fromkeys(
        ["ignore", "authors", "labels", "titles", "base_branches", "skip_labels"],
        lambda old, new: new + old if isinstance(old, list) else old,
    ),
    "fail_above": lambda old, new: None if None in (old, new) else max(old, new),
    "only_labels": lambda old, new: old or new,
}


@dataclass(frozen=True)
class Layer:
    """One riskline.yml, or the lack of it."""

    path: str | None = None
    valid: Keys | None = None  # what it says or, while it is invalid, what it last said validly
    problem: str = ""
    legible: Keys = field(default_factory=dict)  # what can be made of it while it is invalid

    @classmethod
    def read(cls, path: str, content: bytes, last_valid: Keys | None) -> "Layer":
        try:
            return cls(path, parse_config(content, path).stated())
        except ConfigError as error:
            return cls(path, last_valid, str(error), error.legible)


def combine(*layers: Layer) -> RepoConfig:
    """Later layers win, key by key. An invalid file can make Riskline quieter, never louder."""
    keys = RepoConfig().model_dump(mode="json")
    for layer in layers:
        keys = _merged(keys, layer.valid or {}, lambda key, old, new: new)
    for layer in layers:
        keys = _merged(keys, layer.legible, _quieter)
        if layer.problem and layer.valid is None:
            keys = _merged(keys, _SILENCE, _quieter)
    return RepoConfig.model_validate(keys)


def _quieter(key: str, old: Any, new: Any) -> Any:
    return _QUIETER[key](old, new) if key in _QUIETER else old


def _merged(under: Keys, over: Keys, choose: Callable[[str, Any, Any], Any]) -> Keys:
    return under | {
        key: _merged(under[key], new, choose) if key in _SECTIONS else choose(key, under[key], new)
        for key, new in over.items()
    }


def flattened(keys: Keys, prefix: str = "") -> Keys:
    """With names like `review.skip.labels`."""
    flat: Keys = {}
    for key, value in keys.items():
        flat |= flattened(value, f"{prefix}{key}.") if key in _SECTIONS else {prefix + key: value}
    return flat
