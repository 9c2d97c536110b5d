"""Options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


class LinesFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    GITHUB = "github"


def _probability(text: str) -> float:
    from pydantic import TypeAdapter

    from bot.repo_config import Probability

    try:
        return TypeAdapter[float](Probability).validate_python(text)
    except ValueError:
        raise BadParameter("give a probability from 0 to 1, like 0.3 or 30%") from None


Repo = Annotated[Path, Option(metavar="DIR", help="The repository, bare or not. It is only read.")]
Output = Annotated[Format, Option("--format", help="How to print the result.")]
AllLines = Annotated[bool, Option("--all-lines", help="Also give the score of every line.")]
LinesOutput = Annotated[
    LinesFormat, Option("--format", help="How to print the result. github is workflow commands.")
]
MarkedOnly = Annotated[
    bool,
    Option("--marked-only", help="In sarif and github, leave out the rest of the reading order."),
]
FailAbove = Annotated[
    float | None,
    Option(
        metavar="P", parser=_probability, help="Exit with 3 if a finding is likelier than this."
    ),
]
