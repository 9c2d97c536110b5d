"""A repository's earlier issues, each with the files that fixed it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ml.issues.report import Report
from ml.issues.terms import Documents, Terms

CLOSE = 0.4  # likeness; see docs/evaluation.md
_LISTED = 3


@dataclass(frozen=True, slots=True)
class FixedIssue:
    number: int
    title: str
    body: str
    paths: tuple[str, ...]  # those that its fix changed

    @property
    def terms(self) -> Terms:
        return _terms(self.title, self.body)


@lru_cache(maxsize=20_000)
def _terms(title: str, body: str) -> Terms:
    return Report(title, body).opening_terms


def similar_issues(report: Report, earlier: Sequence[FixedIssue]) -> list[FixedIssue]:
    """The few that read most like the report, and none unless they are close."""
    likeness = Documents([issue.terms for issue in earlier]).cosines(report.opening_terms)
    closest = np.argsort(-likeness, kind="stable")[:_LISTED]
    return [earlier[number] for number in closest if likeness[number] >= CLOSE]
