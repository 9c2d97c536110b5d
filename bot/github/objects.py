"""GitHub's objects, with only the fields that are used."""

import re
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

# In ASCII, as on GitHub. With \w, which is all of Unicode, it compiles to 25 MB.
FULL_NAME = r"^[A-Za-z0-9_-][A-Za-z0-9_.-]{0,99}/[A-Za-z0-9_.-]{1,100}$"
SHA = r"^[0-9a-f]{40,64}$"
_HUNK_HEADER = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)

Among = Literal["issues", "pulls"]  # a comment is in the conversation, or on a line


class User(BaseModel):
    login: str
    type: str = "User"


class Label(BaseModel):
    name: str = ""


class Repository(BaseModel):
    id: int
    full_name: str = Field(pattern=FULL_NAME)
    default_branch: str
    archived: bool = False

    @property
    def account(self) -> str:
        return self.full_name.partition("/")[0]


class Installation(BaseModel):
    id: int
    account: dict[str, Any] | None = None
    suspended_at: datetime | None = None
    permissions: dict[str, str] = {}

    @property
    def login(self) -> str:
        account = self.account or {}
        return str(account.get("login") or account.get("slug", ""))  # an enterprise has a slug


class Attempt(BaseModel):
    """One try of GitHub's to deliver a webhook."""

    id: int
    guid: str
    delivered_at: datetime
    status_code: int


class Issue(BaseModel):
    number: int
    state: str
    title: str
    body: str | None = None
    user: User | None = None  # None for a deleted account
    labels: list[Label] = []
    locked: bool = False
    created_at: datetime
    updated_at: datetime
    pull_request: dict[str, Any] | None = None  # GitHub lists pull requests among issues

    @property
    def is_by_bot(self) -> bool:
        return self.user is not None and self.user.type == "Bot"

    def has_label(self, names: tuple[str, ...]) -> bool:
        """Labels are the same whatever their case, as on GitHub."""
        return not {label.name.lower() for label in self.labels}.isdisjoint(map(str.lower, names))


class Branch(BaseModel):
    ref: str
    sha: str = Field(pattern=SHA)


class PullRequest(Issue):
    base: Branch
    head: Branch
    draft: bool = False
    merged_at: datetime | None = None
    merge_commit_sha: str | None = Field(None, pattern=SHA)


class ChangedFile(BaseModel):
    filename: str
    patch: str = ""  # absent for a binary or very large file

    @property
    def hunks(self) -> list[range]:
        """The new file's lines that can take a comment."""
        found = _HUNK_HEADER.findall(self.patch)
        return [range(int(start), int(start) + int(count or 1)) for start, count in found]


class Reactions(BaseModel):
    thumbs_up: int = Field(0, alias="+1")
    thumbs_down: int = Field(0, alias="-1")


class Comment(BaseModel):
    id: int
    user: User | None = None
    body: str = ""
    created_at: datetime
    reactions: Reactions = Field(default_factory=Reactions)
    path: str = ""
    in_reply_to_id: int | None = None
    original_start_line: int | None = None
    original_line: int | None = None
    # Where a review comment now stands. GitHub clears these once its lines have changed.
    start_line: int | None = None
    line: int | None = None

    @property
    def among(self) -> Among:
        return "pulls" if self.path else "issues"


class InlineComment(BaseModel):
    path: str
    body: str
    line: int
    side: str = "RIGHT"
    start_line: int | None = None
    start_side: str | None = None


class Annotation(BaseModel):
    path: str
    start_line: int
    end_line: int
    message: str
    annotation_level: str = "notice"


class Check(BaseModel):
    conclusion: str
    title: str
    summary: str
    annotations: list[Annotation] = []


class _Output(BaseModel):
    title: str | None = None
    summary: str | None = None
    annotations_count: int = 0


class CheckRun(BaseModel):
    id: int
    external_id: str | None = None
    conclusion: str | None = None
    output: _Output
