"""What the jobs of one worker process share, and what each is given of its repository."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import structlog
from sqlalchemy import Engine

from bot.github.app import GitHubApp
from bot.github.client import RepositoryClient
from bot.hints import Hint
from bot.settings import Settings
from bot.store.database import connect
from bot.store.jobs import Jobs
from bot.store.repositories import remember
from ml.git.repository import Repository
from ml.issues.index import SearchIndex
from worker.markdown import Links
from worker.mirrors import fetch_mirror

if TYPE_CHECKING:
    from ml.issues.locator import Locator
    from ml.lines.scorer import LineScorer

DEFAULT_BRANCH = "refs/riskline/default"  # its name in a mirror


@dataclass
class Services:
    settings: Settings
    database: Engine
    github: GitHubApp

    @classmethod
    def start(cls, settings: Settings) -> "Services":
        return cls(settings, connect(settings), GitHubApp(settings))

    @property
    def jobs(self) -> Jobs:
        return Jobs(self.database, self.settings.lease_seconds)

    @cached_property
    def scorer(self) -> "LineScorer":
        from ml.lines.scorer import LineScorer

        return LineScorer(*self.settings.model_source)

    @cached_property
    def locator(self) -> "Locator":
        from ml.issues.locator import Locator

        return Locator(*self.settings.model_source)

    def load_models(self) -> None:
        """Now, so that the first job need not wait for them."""
        self.scorer.base.tokenize(["ready"], 1)
        self.locator.encoder.encode(["ready"], 16)
        structlog.get_logger().info("worker ready", device=str(self.locator.encoder.device))


@dataclass(frozen=True)
class Context:
    services: Services
    hint: Hint

    @cached_property
    def client(self) -> RepositoryClient:
        client = RepositoryClient(self.services.github, self.hint)
        remember(self.services.database, self.hint.installation_id, client.repository)
        return client

    @property
    def links(self) -> Links:
        return Links(f"{self.services.settings.github_url}/{self.client.repository.full_name}")

    @property
    def folder(self) -> Path:
        """The mirror and its indexes. Named by id, which outlasts a rename."""
        return self.services.settings.folder("repositories", str(self.hint.repository_id))

    @property
    def subject(self) -> dict[str, object]:
        """The columns that say what a stored result is about."""
        repository = self.client.repository
        return {
            "repository_id": repository.id,
            "number": self.hint.number,
        }

    def fetch(self, refs: Mapping[str, str] | None = None) -> Repository:
        """The mirror, with these refs and the default branch up to date."""
        default = {DEFAULT_BRANCH: f"refs/heads/{self.client.repository.default_branch}"}
        url = f"{self.links.repository}.git"
        return fetch_mirror(self.folder, url, self.client.token, {**default, **(refs or {})})

    def search_index(self, mirror: Repository) -> SearchIndex:
        return _search_index(mirror.git_dir, self.folder)


@lru_cache(maxsize=4)  # an index keeps its last tree in memory
def _search_index(git_dir: Path, folder: Path) -> SearchIndex:
    return SearchIndex(Repository(git_dir), folder)
