"""GitHub's objects, with only the fields that are used."""

import re

from pydantic import BaseModel, Field

from bot.events import FULL_NAME

_SHA = r"^[0-9a-f]{40,64}$"
_HUNK_HEADER = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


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


class Issue(BaseModel):
    number: int
    state: str
    title: str
    body: str | None = None
    user: User | None = None  # None for a deleted account
    labels: list[Label] = []
    locked: bool = False

    @property
    def is_by_bot(self) -> bool:
        return self.user is not None and self.user.type == "Bot"

    def has_label(self, names: tuple[str, ...]) -> bool:
        """Labels are the same whatever their case, as on GitHub."""
        return not {label.name.lower() for label in self.labels}.isdisjoint(map(str.lower, names))


class Branch(BaseModel):
    ref: str
    sha: str = Field(pattern=_SHA)


class PullRequest(Issue):
    base: Branch
    head: Branch
    draft: bool = False


class ChangedFile(BaseModel):
    filename: str
    patch: str = ""  # absent for a binary or very large file

    @property
    def hunks(self) -> list[range]:
        """The new file's lines that can take a comment."""
        found = _HUNK_HEADER.findall(self.patch)
        return [range(int(start), int(start) + int(count or 1)) for start, count in found]


class Comment(BaseModel):
    id: int
    user: User | None = None
    body: str = ""
    path: str = ""
    # Where a review comment now stands. GitHub clears these once its lines have changed.
    start_line: int | None = None
    line: int | None = None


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
