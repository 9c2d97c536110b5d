"""Reasons in parts, so that each output can quote a repository's text in its own safe way."""

from collections.abc import Iterable
from dataclasses import dataclass

_LONGEST_TITLE = 100


@dataclass(frozen=True)
class Code:
    """A name or other text that comes from a repository or a report."""

    text: str

    def __str__(self) -> str:
        return f"`{self.text}`"


@dataclass(frozen=True)
class CommitLink:
    sha: str
    title: str = ""

    def __str__(self) -> str:
        return self.sha[:7] + (f' "{self.title}"' if self.title else "")


@dataclass(frozen=True)
class IssueLink:
    number: int
    title: str

    def __str__(self) -> str:
        return f'#{self.number} "{self.title}"'


Part = str | Code | CommitLink | IssueLink  # a bare string is always our own words
Reason = tuple[Part, ...]


def brief(title: str) -> str:
    return title if len(title) <= _LONGEST_TITLE else f"{title[:_LONGEST_TITLE].rstrip()}…"


def plain(reason: Reason) -> str:
    return "".join(map(str, reason))


def with_commas(parts: Iterable[Part]) -> Reason:
    return tuple(piece for part in parts for piece in (", ", part))[1:]


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def odds(probability: float) -> str:
    """A probability as people say it, and no more exactly than it is known."""
    if probability < 0.01:
        return "under 1 in 100"
    if probability < 0.55:
        return f"about 1 in {round(1 / probability)}"
    return f"about {min(round(10 * probability), 9)} in 10"
