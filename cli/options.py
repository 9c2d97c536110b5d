"""Options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


Repo = Annotated[Path, Option(metavar="DIR", help="The repository, bare or not. It is only read.")]
Output = Annotated[Format, Option("--format", help="How to print the result.")]
AllLines = Annotated[bool, Option("--all-lines", help="Also give the score of every line.")]
