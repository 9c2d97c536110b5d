"""Which commits count as fixes. The rule is fixed, so that figures stay comparable."""

import re
from collections.abc import Sequence

from ml.git.diffs import FileDiff
from ml.paths import Purpose, purpose_of

DAY = 86_400
YEAR = 365 * DAY

_FIX = re.compile(
    r"\b(fix(es|ed|ing)?|bug(fix)?|regression|crash(es)?|npe|incorrect(ly)?|wrong|broken)\b",
    re.IGNORECASE,
)
_CHORE = re.compile(
    r"\b(typos?|docs?|docstrings?|documentation|javadocs?|comments?|lint(ing|er)?|flake8?|pep-?8"
    r"|ruff|pylint|mypy|typing|type hints?|annotations?|style|checkstyle|format(ting)?|spelling"
    r"|whitespace|tests?|ci|build|warnings?|deprecat\w+|conflicts?|imports?|sonar|coverage"
    r"|readme|changelog|refactor\w*|cleanup)\b",
    re.IGNORECASE,
)


def sounds_like_chore(title: str) -> bool:
    return bool(_CHORE.search(title))


def sounds_like_fix(title: str) -> bool:
    return bool(_FIX.search(title)) and not sounds_like_chore(title)


def is_fix(title: str, files: Sequence[FileDiff]) -> bool:
    """A small change to product code whose title says that it mends something."""
    product = [file for file in files if file.hunks and purpose_of(file.name) is Purpose.PRODUCT]
    return (
        0 < len(product) <= 5
        and sounds_like_fix(title)
        and sum(file.removed for file in product) <= 50
        and sum(file.added for file in product) <= 150
    )
