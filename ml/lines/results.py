"""What a review or a scan is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ml.paths import Purpose, purpose_of
from ml.reasons import Reason


@dataclass(frozen=True)
class Rules:
    """A maintainer's choices. The defaults ignore nothing and comment on nothing."""

    ignores: Callable[[str], bool] = lambda path: False
    threshold: Callable[[str], float] = lambda path: 1.0
    max_comments: int = 0
    listed: int = 10  # findings in the reading order, besides any that are inline
    shift: float = 0.0  # added to the log-odds of a risk, to fit one repository's rate of fixes


@dataclass(frozen=True)
class Finding:
    path: str
    start_line: int  # from 1
    end_line: int  # included
    # For a risk, that a fix changes one of these lines within a year. For a slip, that the line
    # holds one: that rests on an assumed rate of slips, so it is no figure to quote to a reader.
    probability: float
    inline: bool  # worth a comment of its own
    reasons: list[Reason]
    advice: Reason
    code: list[str]  # the lines themselves
    kind: Literal["risk", "slip"] = "risk"
    eligible: bool = False  # it would be inline, given a low enough threshold and room
    correction: str | None = None  # a slip's whole line as it should be, if that is nearly certain

    @property
    def place(self) -> str:
        return f"{self.path}:{self.start_line}" + f"-{self.end_line}" * (
            self.end_line > self.start_line
        )

    def fails(self, limit: float | None) -> bool:
        """Whether it closes a gate. Tests and examples never do."""
        is_product = purpose_of(self.path) is Purpose.PRODUCT
        return limit is not None and is_product and self.probability > limit


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass(frozen=True)
class FileScores:
    path: str
    lines: NDArray[np.int64]  # from 1
    scores: NDArray[np.float64]
    lengths: NDArray[np.int64]  # in characters of code; the baseline that scores are held against
    slips: NDArray[np.float64] | None = None  # None where none were looked for


@dataclass(frozen=True)
class Result:
    base: str | None  # None before a root commit
    head: str | None  # None for uncommitted work
    findings: list[Finding]  # in reading order
    skipped: list[Skipped]
    files: list[FileScores]
    has_history: bool

    def scores_by_line(self) -> dict[tuple[str, int], float]:
        return {
            (file.path, line): score
            for file in self.files
            for line, score in zip(file.lines.tolist(), file.scores.tolist(), strict=True)
        }

    @property
    def lines_scored(self) -> int:
        return sum(len(file.lines) for file in self.files)
