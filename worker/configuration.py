"""Finding a repository's configuration, and handing it to the models."""

from dataclasses import dataclass

from bot.repo_config import CONFIG_PATHS, RepoConfig, parse_config
from ml.git.repository import Repository
from ml.lines.results import Rules


@dataclass(frozen=True)
class Configuration:
    values: RepoConfig
    path: str | None  # None where the defaults hold

    @property
    def rules(self) -> Rules:
        review = self.values.review
        return Rules(self.values.ignores, review.threshold_for, review.max_comments)


def read_configuration(repository: Repository, commit: str | None) -> Configuration:
    """As it stands at a commit, or in the work tree for None. Raises ConfigError."""
    if commit:
        contents = list(repository.blobs(f"{commit}:{path}" for path in CONFIG_PATHS))
    else:
        contents = [repository.read_work_file(path) for path in CONFIG_PATHS]
    for path, content in zip(CONFIG_PATHS, contents, strict=True):
        if content is not None:
            return Configuration(parse_config(content, path), path)
    return Configuration(RepoConfig(), None)
