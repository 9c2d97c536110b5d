"""Evidence that takes reading and parsing a file, and so is gathered for the pool alone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.issues.file_evidence import Column, Evidence, relative
from ml.issues.index import Unit
from ml.issues.report import Report
from ml.issues.terms import Documents, Matches


def by_function(
    units: Sequence[list[Unit]], file_matches: Matches, report: Report
) -> tuple[Evidence, list[list[Unit]], list[list[Unit]]]:
    """Each file's best function-level matches; its units in that order; and the closest of them."""
    flat = [unit for file in units for unit in file]
    matches = Documents([unit.terms for unit in flat]).search(report.terms)
    whole, title, opening = (
        matches.bm25(query, file_matches.rarity)
        for query in (report.terms, report.title_terms, report.opening_terms)
    )
    names = [unit.name.rpartition(".")[2] for unit in flat]
    namesakes = Counter(names)
    named = np.array([(name.encode() in report.code_words) / namesakes[name] for name in names])
    called = {frame.function for frame in report.frames} - {""}
    framed = np.array([(name in called) / namesakes[name] for name in names])
    # The rest of a file is long and matches much, yet a function is the more useful answer.
    is_function = np.array([unit.number >= 0 for unit in flat])
    merit = relative(whole) + 0.5 * relative(title) + 0.3 * (named + framed) + 0.3 * is_function

    rows, ordered, matching, start = [], [], [], 0
    for file in units:
        part = slice(start, start := start + len(file))
        second = np.sort(whole[part])[-2:][0]
        best = (whole[part].max(), title[part].max(), opening[part].max(), second)
        rows.append((*best, named[part].sum(), framed[part].max(), len(file)))
        order = np.argsort(-merit[part], kind="stable")
        match = (merit[part] - 0.3) * is_function[part]
        ordered.append([file[place] for place in order])
        matching.append([file[place] for place in order if match[place] > 0.6 * match.max()])
    columns = (
        *("function", "function_title", "function_opening", "second_function"),
        *("function_named", "frame_function", "functions"),
    )
    return dict(zip(columns, np.array(rows).T, strict=True)), ordered, matching


def quotes_in(quotes: Sequence[bytes], contents: Sequence[bytes]) -> NDArray[np.bool_]:
    return np.array([[quote in content for quote in quotes] for content in contents], bool)


def shares_of(found: NDArray[np.bool_]) -> Column:
    """Each quote is worth one, shared among the files that hold it."""
    return np.asarray((found / np.maximum(found.sum(axis=0), 1)).sum(axis=1))
