"""Evidence that takes reading and parsing a file, and so is gathered for the pool alone."""

import os
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.issues.file_evidence import Evidence, relative
from ml.issues.index import Outline, Unit
from ml.issues.report import Report
from ml.issues.terms import Column, Documents, Matches, Numbers, count_terms, each_once

_FUNCTION_BONUS = 0.3  # the rest of a file is long and matches much, yet is the less useful answer


class Functions:
    """How well each function of each candidate matches the report."""

    def __init__(
        self, units: Sequence[list[Unit]], lines: Sequence[int], text: Matches, report: Report
    ) -> None:
        """`lines` has, for each file, the line that the report links to, or 0."""
        self._report, self._rarity = report, text.rarity
        self._units = [unit for file in units for unit in file]
        self._starts = np.cumsum([0, *map(len, units)])[:-1]
        self._matches = Documents([unit.terms for unit in self._units]).search(report.terms)
        names = [unit.name.rpartition(".")[2] for unit in self._units]
        namesakes = Counter(names)
        self._alone = 1 / np.array([namesakes[name] for name in names])
        self._named = self._among(names, {os.fsdecode(word) for word in report.code_words})
        self._titled = self._among(names, {os.fsdecode(word) for word in report.title_words})
        self._framed = self._among(names, {frame.function for frame in report.frames} - {""})
        self._is_function = np.array([unit.number >= 0 for unit in self._units])
        self._merit = (
            relative(self._bm25("all"))
            + 0.5 * relative(self._bm25("title"))
            + 0.3 * (self._named + self._framed)
            + _FUNCTION_BONUS * self._is_function
        )
        self._order = []  # for each file, the places of its units, the best first
        for start, file, line in zip(self._starts, units, lines, strict=True):
            if above := [place for place, unit in enumerate(file) if unit.line <= line]:
                self._merit[start + above[-1]] += 1
            own = self._merit[start : start + len(file)]
            self._order.append(start + np.argsort(-own, kind="stable"))

    def _among(self, names: Sequence[str], wanted: set[str]) -> Column:
        return np.where([name in wanted for name in names], self._alone, 0.0)

    def _bm25(self, zone: str) -> Column:
        terms = self._report.terms if zone == "all" else self._report.zones[zone]
        return self._matches.bm25(terms, self._rarity)

    def ordered(self, file: int) -> list[Unit]:
        return [self._units[place] for place in self._order[file]]

    def matching(self, file: int) -> list[Unit]:
        """The functions that come close to the file's best."""
        order = self._order[file]
        match = (self._merit[order] - _FUNCTION_BONUS) * self._is_function[order]
        return [self._units[place] for place in order[match > 0.6 * match.max()]]

    def _nth(self, rank: int) -> Numbers:
        return np.array([order[min(rank, len(order) - 1)] for order in self._order])

    def evidence(self) -> Evidence:
        best = {
            "function": self._bm25("all"),
            **{f"function_{zone}": self._bm25(zone) for zone in self._report.zones},
            "function_in_title": self._titled,
            "frame_function": self._framed,
        }
        methods = {parts[-2:] for parts in self._report.mentions}
        dotted = np.array([tuple(u.name.split(".")[-2:]) in methods for u in self._units], float)
        return {
            **{name: np.maximum.reduceat(values, self._starts) for name, values in best.items()},
            "second_function": best["function"][self._nth(1)],
            "function_named": np.add.reduceat(self._named, self._starts),
            "method_named": np.maximum.reduceat(dotted, self._starts),
            "functions": np.array([len(order) for order in self._order], float),
        }

    def tables(self, slots: Numbers) -> dict[str, NDArray[np.float64]]:
        """Each is [candidates, slots]."""

        def of_names(names: Sequence[str]) -> NDArray[np.float64]:
            documents = Documents([count_terms(os.fsencode(name)) for name in names])
            return documents.search(self._report.terms).table(np.arange(len(names)), slots)

        files = range(len(self._order))
        return {
            "function": self._matches.table(self._nth(0), slots),
            "second_function": self._matches.table(self._nth(1), slots),
            "function_name": of_names([self._units[place].name for place in self._nth(0)]),
            "function_names": of_names([" ".join(u.name for u in self.ordered(n)) for n in files]),
        }


def by_quotes(report: Report, contents: Sequence[bytes], outlines: Sequence[Outline]) -> Evidence:
    """Text that the report has word for word: messages, lines of code and phrases."""
    wording, messages = each_once(report.wording), each_once(report.messages)
    literals = Documents([outline.literals for outline in outlines]).search(wording)
    joined = [content.lower().translate(None, b" _") for content in contents]
    return {
        "messages": literals.shares(messages),
        "literals": literals.shares(wording),
        "code_lines": _shares(report.code_lines, contents),
        "phrases": _shares(report.phrases, joined),
        "calls": _shares([b".%s(" % word for word in sorted(report.title_words)[:40]], contents),
    }


def _shares(quotes: Sequence[bytes], contents: Sequence[bytes]) -> Column:
    """Each quote is worth one, shared among the files that hold it."""
    found = np.array([[quote in content for quote in quotes] for content in contents], bool)
    return np.asarray((found / np.maximum(found.sum(axis=0), 1)).sum(axis=1))
