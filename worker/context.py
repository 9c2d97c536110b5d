"""What the jobs of one worker process share, and what each is given of its repository."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import structlog
from sqlalchemy import Engine

from bot import metrics
from bot.errors import GoneError, UnavailableError
from bot.github.app import GitHubApp
from bot.github.client import RepositoryClient
from bot.hints import Hint, Kind
from bot.settings import Settings
from bot.store import rows, tables
from bot.store.database import connect
from bot.store.jobs import Claim, Jobs
from bot.store.repositories import remember
from ml.errors import GitError
from ml.git.repository import Repository
from ml.issues.index import SearchIndex
from worker.caches import using
from worker.markdown import Links
from worker.mirrors import discard_if_damaged, fetch_mirror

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
        self.scorer.load()
        self.locator.encoder.encode(["ready"], 16)
        structlog.get_logger().info("worker ready", device=str(self.locator.encoder.device))


@dataclass
class Context:
    services: Services
    claim: Claim
    _held: ExitStack = field(default_factory=ExitStack)

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._held:
            if isinstance(error, GitError):
                discard_if_damaged(self.folder)

    @property
    def hint(self) -> Hint:
        return self.claim.hint

    @property
    def database(self) -> Engine:
        return self.services.database

    @cached_property
    def client(self) -> RepositoryClient:
        """Raises GoneError for a repository that Riskline may not, or cannot, write to."""
        client = RepositoryClient(self.services.github, self.hint, self._require_lease)
        if not self.services.settings.allows(client.repository.account):
            raise GoneError("its account is not in RISKLINE_ALLOWED_ACCOUNTS")
        remember(self.database, self.hint.installation_id, client.repository)
        if client.repository.archived:
            raise GoneError("the repository is archived")
        return client

    def _require_lease(self) -> None:
        """A worker that stalled, or lost the database, must not write beside its successor."""
        if not self.services.jobs.renew(self.claim):
            raise UnavailableError("the job has passed to another worker")

    @cached_property
    def stored(self) -> tables.Repository:
        [row] = rows.load(self.database, tables.Repository, id=self.client.repository.id)
        return row

    @property
    def subject(self) -> dict[str, int]:
        """The columns that say which pull request or issue a row is about."""
        return {"repository_id": self.client.repository.id, "number": self.hint.number}

    @cached_property
    def thread(self) -> tables.Thread:
        found = rows.load(self.database, tables.Thread, **self.subject)
        return found[0] if found else tables.Thread(**self.subject, labels=[])

    def follow_with(self, kind: Kind, number: int = 0, detail: str = "") -> None:
        """Ask for another job on this repository."""
        self.services.jobs.add(replace(self.hint, kind=kind, number=number, detail=detail))

    @property
    def links(self) -> Links:
        return Links(f"{self.services.settings.github_url}/{self.client.repository.full_name}")

    @cached_property
    def folder(self) -> Path:
        """The mirror and its indexes."""
        return self._held.enter_context(using(self.services.settings, self.client.repository.id))

    def fetch(self, refs: Mapping[str, str] | None = None) -> Repository:
        """The mirror, with these refs and the default branch up to date."""
        default = {DEFAULT_BRANCH: f"refs/heads/{self.client.repository.default_branch}"}
        url = f"{self.links.repository}.git"
        with metrics.stage("fetch"):
            return fetch_mirror(self.folder, url, self.client.token, {**default, **(refs or {})})

    def search_index(self, mirror: Repository) -> SearchIndex:
        return _search_index(mirror.git_dir, self.folder)


@lru_cache(maxsize=4)  # an index keeps its last tree in memory
def _search_index(git_dir: Path, folder: Path) -> SearchIndex:
    return SearchIndex(Repository(git_dir), folder)
