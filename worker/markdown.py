"""Markdown in which other people's text stays text: no mention, link or markup gets through."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote

from ml.reasons import Code, CommitLink, IssueLink, Part, Reason
from ml.text import printable

_LONGEST = 300  # characters


def _fence(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def code(text: str) -> str:
    """A code span, in more backticks than the text holds."""
    text = printable(text if len(text) <= _LONGEST else f"…{text[-_LONGEST:]}")
    fence = _fence(text, 1)
    return f"`{text}`" if len(fence) == 1 and text else f"{fence} {text} {fence}"


def block(lines: Iterable[str], language: str = "") -> str:
    text = "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


@dataclass(frozen=True)
class Links:
    repository: str  # its web address

    def to_lines(self, label: str, commit: str, path: str, start: int = 0, end: int = 0) -> str:
        anchor = f"#L{start}" * bool(start) + f"-L{end}" * (end > start)
        return (
            f"[{code(label)}]({self.repository}/blob/{commit}/{quote(os.fsencode(path))}{anchor})"
        )

    def sentence(self, reason: Reason) -> str:
        return "".join(map(self._part, reason))

    def _part(self, part: Part) -> str:
        if isinstance(part, Code):
            return code(part.text)
        if isinstance(part, CommitLink):
            link = f"[{part.sha[:7]}]({self.repository}/commit/{part.sha})"
            return f"{link} {code(part.title)}" if part.title else link
        if isinstance(part, IssueLink):
            return f"[#{part.number}]({self.repository}/issues/{part.number}) {code(part.title)}"
        return part
