"""Finding the commands in a comment: lines of its own prose that begin with /riskline."""

import re
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

_MOST = 5  # commands in one comment
_COMMAND = re.compile(r"/riskline(?:\s+(\S+)(.*))?", re.IGNORECASE)
_PLACE = re.compile(r"(?:\./)?(.+?)(?::L?|#L)([1-9][0-9]{0,8})(?:-L?[0-9]+)?")
# No emphasis, so that __init__.py stays as it was typed.
_BLOCKS = ["blockquote", "code", "fence", "heading", "hr", "html_block", "list"]
_MARKDOWN = MarkdownIt("zero", {"html": True}).enable([*_BLOCKS, "backticks", "html_inline"])


class Command(NamedTuple):
    verb: str
    argument: str


def commands_in(body: str) -> list[Command]:
    """Not those that are quoted, fenced, in a list, in a code span or in HTML."""
    lines = []
    for opening, token in pairwise(_MARKDOWN.parse(body)):
        if opening.type == "paragraph_open" and opening.level == 0:
            parts = (
                f"{part.markup}{part.content}{part.markup}" if part.type != "html_inline" else "<>"
                for part in token.children or ()
            )
            lines += "".join(parts).split("\n")
    found = filter(None, (_COMMAND.fullmatch(line.strip()) for line in lines))
    commands = (
        Command((f[1] or "help").lower().rstrip(".!,"), (f[2] or "").strip()) for f in found
    )
    return list(dict.fromkeys(commands))[:_MOST]


def place_in(argument: str) -> tuple[str, int] | None:
    """A path and a line, as in `a.py:12` or `a.py#L12`."""
    found = _PLACE.fullmatch(argument.strip("`\"' "))
    return (found[1], int(found[2])) if found else None
