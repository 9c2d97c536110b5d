"""A repository's earlier issues, each with the files that fixed it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ml.issues.report import Report
from ml.issues.terms import Documents, Terms

_CLOSE = 0.35  # likeness, chosen on the validation repositories
_LISTED = 3
_READ = 2000  # characters of a body


@dataclass(frozen=True, slots=True)
class FixedIssue:
    number: int
    title: str
    body: str
    paths: tuple[str, ...]  # those that its fix changed

    @property
    def terms(self) -> Terms:
        return _terms(self.title, self.body)[1]


@lru_cache(maxsize=20_000)
def _terms(title: str, body: str) -> tuple[Terms, Terms]:
    """Of the title, and of the opening."""
    report = Report(title, body[:_READ])
    return report.title_terms, report.opening_terms


def similar_issues(report: Report, earlier: Sequence[FixedIssue]) -> list[FixedIssue]:
    """The few that read most like the report, and none unless they are close."""
    titles = Documents([_terms(issue.title, issue.body)[0] for issue in earlier])
    openings = Documents([issue.terms for issue in earlier])
    # The titles must agree too: two openings may share only a template's sentences.
    likeness = np.sqrt(titles.cosines(report.title_terms) * openings.cosines(report.opening_terms))
    closest = np.argsort(-likeness, kind="stable")[:_LISTED]
    return [earlier[number] for number in closest if likeness[number] >= _CLOSE]
