"""What the fake remembers: repositories in real git, and what has been said in them."""

import re
import shutil
import time
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from bot.github.access import EVENTS, PERMISSIONS
from tests.support.repos import run_git

APP_ID = 4242
APP_SLUG = "riskline-test"
BOT = f"{APP_SLUG}[bot]"

_MAX_PATCH_BYTES = 500_000

new_id = count(2**32 + 1).__next__  # as GitHub's, too large for 32 bits


class HttpError(Exception):
    def __init__(self, status, message, errors=None, headers=None):
        self.status, self.headers = status, headers or {}
        self.body = {"message": message, "documentation_url": "https://docs.github.com/rest"}
        if errors:
            self.body["errors"] = errors


@dataclass
class App:
    """Its registration. By default it is as set-up would have made it."""

    permissions: dict = field(default_factory=lambda: dict(PERMISSIONS))
    events: list = field(default_factory=lambda: list(EVENTS))
    hook_url: str = "https://riskline.example/webhook"
    organisation: str | None = None  # that owns it
    public: bool = False
    code: str | None = None  # from its manifest, until redeemed


@dataclass
class Installation:
    id: int = field(default_factory=new_id)
    account: str = "acme"
    suspended: bool = False
    permissions: dict = field(
        default_factory=lambda: {
            "checks": "write",
            "contents": "read",
            "issues": "write",
            "merge_queues": "read",
            "metadata": "read",
            "pull_requests": "write",
        }
    )


@dataclass
class Token:
    installation: Installation
    repository_ids: set
    permissions: dict
    expires: float


@dataclass
class Attempt:
    """To deliver a webhook. A status of 0 means that nothing answered."""

    receiver: str
    event: str
    payload: dict
    guid: str
    status_code: int
    at: float = field(default_factory=time.time)
    id: int = field(default_factory=new_id)


def said(body, author, **more):
    return {
        "id": new_id(),
        "body": body,
        "author": author,
        "at": time.time(),
        "reactions": [],
        **more,
    }


@dataclass
class Issue:
    repository: "Repository"
    number: int
    title: str
    body: str | None = None
    author: str = "reporter"
    labels: list = field(default_factory=list)
    state: str = "open"
    locked: bool = False
    moved_to: "Issue | None" = None
    comments: list = field(default_factory=list)
    id: int = field(default_factory=new_id)
    created_at: float = field(default_factory=time.time)
    updated_at: float = field(default_factory=time.time)

    def comment(self, body, author):
        self.comments.append(said(body, author))
        return self.comments[-1]


@dataclass
class Pull(Issue):
    base: str = "main"
    head: str = ""
    draft: bool = False
    fork_deleted: bool = False
    reviews: list = field(default_factory=list)
    review_comments: list = field(default_factory=list)
    without_patch: set = field(default_factory=set)  # paths that GitHub finds too large to show

    merge_commit: str | None = None

    def reply(self, parent, body, author):
        place = {key: parent[key] for key in ("path", "line", "commit_id")}
        self.review_comments.append(said(body, author, in_reply_to_id=parent["id"], **place))
        return self.review_comments[-1]

    def merge(self, commit):
        self.repository.push(commit, self.base)
        self.state, self.merge_commit, self.updated_at = "closed", commit, time.time()

    def push(self, sha):
        self.repository.git("update-ref", f"refs/pull/{self.number}/head", sha)
        self.head = sha

    def commits(self):
        return self.repository.git("rev-list", f"{self.base}..{self.head}").split()

    def files(self, head=None):
        """The three-dot diff, read without any of Riskline's own code."""
        compared = ("diff", "-M", f"{self.base}...{head or self.head}")
        fields = iter(self.repository.git(*compared, "--name-status", "-z").split("\0")[:-1])
        patches = re.split(r"(?m)^diff --git .*\n", self.repository.git(*compared))[1:]
        files = []
        for status, patch in zip(fields, patches, strict=False):
            file = {"status": {"A": "added", "D": "removed"}.get(status, "modified")}
            if status.startswith("R"):
                file = {"status": "renamed", "previous_filename": next(fields)}
            file["filename"] = next(fields)
            shown = len(patch) < _MAX_PATCH_BYTES and file["filename"] not in self.without_patch
            if shown and (start := re.search(r"(?m)^@@ ", patch)):
                file["patch"] = patch[start.start() :].removesuffix("\n")
            files.append(file)
        return files


@dataclass
class Repository:
    full_name: str
    path: Path
    installation: Installation | None
    default_branch: str = "main"
    archived: bool = False
    private: bool = True
    permissions: dict = field(default_factory=lambda: {"maintainer": "write"})  # by login
    former_names: list = field(default_factory=list)
    issues: dict = field(default_factory=dict)  # pull requests share their numbers
    check_runs: list = field(default_factory=list)
    id: int = field(default_factory=new_id)

    def share_objects_of(self, source):
        """Whatever is committed in the source can then be pushed here by its id alone."""
        self.path.mkdir(parents=True)
        self.git("init", "--quiet", "--bare", f"--initial-branch={self.default_branch}")
        common = Path(run_git(source, "rev-parse", "--path-format=absolute", "--git-common-dir"))
        (self.path / "objects/info/alternates").write_text(f"{common}/objects\n")
        if (common / "shallow").exists():
            shutil.copy(common / "shallow", self.path)

    def git(self, *arguments):
        return run_git(self.path, *arguments)

    def push(self, sha, branch="main"):
        self.git("update-ref", f"refs/heads/{branch}", sha)

    def rename(self, full_name):
        self.former_names.append(self.full_name)
        self.full_name = full_name

    def open_issue(self, title, body=None, **details):
        return self._add(Issue, title, body, details)

    def open_pull(self, head, title="A change", body=None, **details):
        """As from a fork: the commits are served under refs/pull only."""
        pull = self._add(Pull, title, body, details)
        pull.push(head)
        return pull

    def _add(self, kind, title, body, details):
        number = len(self.issues) + 1
        self.issues[number] = kind(self, number, title, body, **details)
        return self.issues[number]
