"""Ranked files, and whether they are sure enough to be worth saying."""

from collections.abc import Sequence
from dataclasses import dataclass

from ml.issues.intent import is_worth_answering
from ml.issues.report import Report
from ml.reasons import Reason

_LEAST_PROBABILITY = 0.05  # of a file that is listed after the first


@dataclass(frozen=True)
class Symbol:
    name: str
    line: int


@dataclass(frozen=True)
class RankedFile:
    path: str
    probability: float  # that this is the file to fix
    symbols: list[Symbol]
    reasons: list[Reason]


def suggestion(
    ranked: Sequence[RankedFile], report: Report, threshold: float, max_files: int
) -> list[RankedFile]:
    """The files to name, or none unless one of them is right with at least that probability."""
    if not is_worth_answering(report):
        return []
    listed: list[RankedFile] = []
    for file in ranked[:max_files]:
        sure = listed and sum(f.probability for f in listed) >= threshold
        if not sure or file.probability >= _LEAST_PROBABILITY:
            listed.append(file)
    return listed if sum(file.probability for file in listed) >= threshold else []
