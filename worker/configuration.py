"""Finding a repository's configuration, and handing it to the models."""

import re
from dataclasses import dataclass, field

from bot.config_file import CONFIG_PATHS, MAX_BYTES, ConfigFile, parse_config
from bot.config_layers import Layer
from bot.repo_config import RepoConfig
from ml.git.repository import Repository
from ml.lines.results import Rules
from worker.contents import entries, read

_NEAR_MISS = re.compile(r"(\.github/)?\.?risk-?line([._-]config)?\.(ya?ml|toml|json)(\.txt)?", re.I)


@dataclass(frozen=True)
class Configuration:
    values: RepoConfig
    own: Layer = field(default_factory=Layer)
    owners: Layer = field(default_factory=Layer)
    unread: tuple[str, ...] = ()  # files that look meant for us

    @property
    def rules(self) -> Rules:
        review = self.values.review
        return Rules(self.values.ignores, review.threshold_for, review.max_comments)


def find_file(repository: Repository, commit: str) -> tuple[ConfigFile | None, tuple[str, ...]]:
    """The file at a commit, and the paths of any others that look meant for us."""
    listed = entries(repository, commit, [".", ".github/"])
    path = next((p for p in CONFIG_PATHS if p in listed and listed[p].is_regular), None)
    unread = tuple(other for other in listed if other != path and _NEAR_MISS.fullmatch(other))
    if path is None:
        return None, unread
    too_large = listed[path].size > MAX_BYTES
    [content] = [bytes(MAX_BYTES + 1)] if too_large else read(repository, [listed[path]])
    return ConfigFile(path, content), unread


def read_configuration(repository: Repository, commit: str | None) -> Configuration:
    """The repository's own, at a commit or, for None, in the work tree. Raises ConfigError."""
    if commit:
        file, _ = find_file(repository, commit)
    else:
        found = ((path, repository.read_work_file(path)) for path in CONFIG_PATHS)
        file = next((ConfigFile(path, data) for path, data in found if data is not None), None)
    return Configuration(parse_config(file.content, file.path) if file else RepoConfig())
