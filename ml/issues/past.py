"""Evidence from earlier commits and fixed issues: each is a text with the files it touched."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ml.issues.earlier import FixedIssue
from ml.issues.file_evidence import Evidence, relative
from ml.issues.index import PastCommit
from ml.issues.report import Report
from ml.issues.terms import Column, Documents, Numbers, totals
from ml.issues.tree import Tree

Change = TypeVar("Change", PastCommit, FixedIssue)

_SIMILAR = 30
_HALF_LIVES = {"churn": 700, "recent_churn": 100, "latest_churn": 10}  # in commits


class Past(Generic[Change]):
    def __init__(self, tree: Tree, changes: Sequence[Change], report: Report) -> None:
        self._changes: Sequence[Change] = changes
        self._report, self._count = report, len(tree)
        sizes = np.array([len(change.paths) for change in changes], np.intp)
        files = np.array([tree.number_of(p) for c in changes for p in c.paths], np.intp)
        # One entry for each time that a change touched a file which is still there.
        self._file, self._change = (
            files[files >= 0],
            np.repeat(np.arange(len(sizes)), sizes)[files >= 0],
        )
        self._share = np.sqrt(1 / sizes[self._change], dtype=np.float64)
        self.texts = Documents([change.terms for change in changes]).search(report.terms)
        self.likeness = self.texts.bm25(report.title_terms) + 0.3 * self.texts.bm25(
            report.opening_terms
        )
        # Each file as all that was ever said about it.
        self.profiles = self.texts.merged(self._change, self._file, self._share, self._count)

    def spread(self, values: Column) -> Column:
        """From a value for each change to one for each file."""
        return totals(self._file, values[self._change] * self._share, self._count)

    def evidence(self, kind: str) -> Evidence:
        similar = np.zeros(len(self._changes))
        closest = np.argsort(-self.likeness, kind="stable")[:_SIMILAR]
        similar[closest] = self.likeness[closest]
        most = np.zeros(self._count)
        np.maximum.at(most, self._file, self.likeness[self._change])
        return {
            f"{kind}_count": self.spread(np.ones(len(self._changes))),
            f"{kind}_similar": self.spread(similar),
            f"{kind}_closest": most,
            f"{kind}_title": self.profiles.bm25(self._report.title_terms),
            f"{kind}_prose": self.profiles.bm25(self._report.zones["prose"]),
        }

    def closest_to(self, file: int) -> Change | None:
        """Of the changes to a file, the one that reads most like the report."""
        own = self._change[self._file == file]
        return self._changes[own[self.likeness[own].argmax()]] if len(own) else None

    def changed_with(self, files: Numbers, others: Numbers | None = None) -> NDArray[np.float64]:
        """[files, others or else all]: how often a change to the one also touched the other."""
        rows = []
        for file in files:
            own = np.zeros(len(self._changes))
            own[self._change[self._file == file]] = 1
            row = self.spread(own) / (own.sum() + 2)
            row[file] = 0
            rows.append(row if others is None else row[others])
        return np.array(rows).reshape(len(files), self._count if others is None else len(others))


def by_churn(tree: Tree, commits: Past[PastCommit]) -> Evidence:
    """How busy each file has lately been."""
    ages = np.arange(len(tree.commits))
    fixes = np.array([commit.is_fix for commit in tree.commits], float)
    churn = {name: commits.spread(0.5 ** (ages / half)) for name, half in _HALF_LIVES.items()}
    return churn | {
        "fix_churn": commits.spread(fixes * 0.5 ** (ages / _HALF_LIVES["churn"])),
        "similar_churn": commits.spread(relative(commits.likeness) ** 2 * 0.5 ** (ages / 200)),
    }
