"""Evidence that is cheap enough to gather for every file. Each column has a value a file."""

import operator
import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from ml.issues.index import IndexedFile, PastCommit
from ml.issues.report import Frame, Report, path_parts
from ml.issues.terms import Documents, Matches, Terms, count_terms, exact_terms
from ml.paths import Purpose, purpose_of

Column = NDArray[np.float64]
Evidence = dict[str, Column]

_SIMILAR_COMMITS = 30


def relative(column: Column) -> Column:
    return column / max(float(column.max()), 1e-9)


@lru_cache(maxsize=65_536)
def _path_facts(path: str) -> tuple[tuple[str, ...], Terms, str]:
    parts = path_parts(path)
    return (
        parts,
        count_terms(os.fsencode(" ".join([*parts[-4:], parts[-1]]))),
        posixpath.splitext(path)[1],
    )


def by_text(
    files: Sequence[IndexedFile], documents: Documents, matches: Matches, report: Report
) -> Evidence:
    paths = Documents([_path_facts(file.path)[1] for file in files]).search(report.terms)
    names = Documents([file.names for file in files]).search(report.names)
    title = matches.bm25(report.title_terms)
    attainable = matches.weights(report.title_terms) @ matches.rarity
    overall = {
        "report_length": np.log1p(len(report.terms)),
        "report_coverage": np.count_nonzero(matches.frequency) / max(len(report.terms), 1),
        "repository_size": np.log(len(files)),
    }
    return {
        "text": matches.bm25(report.terms),
        "text_title": title,
        "text_opening": matches.bm25(report.opening_terms),
        "title_coverage": title / max(float(attainable), 1e-9),
        "path": paths.bm25(report.terms),
        "path_title": paths.bm25(report.title_terms),
        "defines": names.shares(report.names),
        "defines_code": names.shares(exact_terms(report.code_words)),
        "defines_title": names.shares(exact_terms(report.title_words)),
        "size": documents.lengths.astype(float),
        **{name: np.full(len(files), value) for name, value in overall.items()},
    }


def _shared_ending(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    return sum(takewhile(bool, map(operator.eq, reversed(one), reversed(other))))


def by_reference(files: Sequence[IndexedFile], report: Report) -> tuple[Evidence, dict[int, Frame]]:
    """Files that the report names outright: by path, dotted name, stack frame or bare name."""
    by_stem: dict[str, list[int]] = defaultdict(list)
    for number, file in enumerate(files):
        by_stem[_path_facts(file.path)[0][-1]].append(number)

    def closest(parts: tuple[str, ...]) -> tuple[list[int], int]:
        """The files whose paths end most like these parts, and how many parts they share."""
        shared = {
            number: _shared_ending(parts, _path_facts(files[number].path)[0])
            for number in by_stem.get(parts[-1], [])
        }
        most = max(shared.values(), default=0)
        return [number for number, count in shared.items() if count == most], most

    names = ("mention", "stem_named", "stem_in_title", "frame", "frame_depth")
    evidence = {name: np.zeros(len(files)) for name in names}
    for parts in report.mentions:
        for end in range(1, len(parts) + 1):
            numbers, shared = closest(parts[:end])
            is_file = [n for n in numbers if parts[end:] == (_path_facts(files[n].path)[2][1:],)]
            # `a.b` in `a.b.c.D` is only a package on the way, and a lone `a` may be any word.
            is_last = end >= len(parts) - 1
            for number in is_file or (numbers if shared > 1 else []):
                strength = (1.0 if is_last else 0.3) / len(is_file or numbers)
                evidence["mention"][number] = max(evidence["mention"][number], strength)

    frames: dict[int, Frame] = {}
    for frame in report.frames:
        numbers, shared = closest(frame.path)
        for number in numbers:
            # One shared part is not enough: another package may have a utils.py too.
            needed = min(2, len(frame.path), len(_path_facts(files[number].path)[0]))
            if shared >= needed and number not in frames:
                evidence["frame"][number] = 1
                evidence["frame_depth"][number] = 1 / (1 + len(frames))
                frames[number] = frame
    evidence["report_has_frames"] = np.full(len(files), float(bool(frames)))

    title_words = {word.lower() for word in report.title_words}
    for stem, numbers in by_stem.items():
        word = os.fsencode(stem)
        evidence["stem_named"][numbers] = (word in report.words) / len(numbers)
        evidence["stem_in_title"][numbers] = (word.lower() in title_words) / len(numbers)
    return evidence, frames


def by_history(
    files: Sequence[IndexedFile], commits: Sequence[PastCommit], report: Report
) -> tuple[Evidence, dict[int, PastCommit]]:
    """How busy each file has lately been, and whether commits that read like the report hit it."""
    numbers = {file.path: number for number, file in enumerate(files)}
    churn, fix_churn = [0.0] * len(files), [0.0] * len(files)
    for age, commit in enumerate(commits):
        weight = 0.5 ** (age / 700) / max(len(commit.paths), 1) ** 0.5
        for path in commit.paths:
            if (number := numbers.get(path)) is not None:
                churn[number] += weight
                fix_churn[number] += weight * commit.is_fix

    matches = Documents([commit.terms for commit in commits]).search(report.terms)
    likeness = matches.bm25(report.title_terms) + 0.3 * matches.bm25(report.opening_terms)
    total, most, similar = np.zeros(len(files)), np.zeros(len(files)), {}
    for place in np.argsort(-likeness, kind="stable")[:_SIMILAR_COMMITS]:
        commit = commits[place]
        for number in (numbers[path] for path in commit.paths if path in numbers):
            total[number] += likeness[place] / len(commit.paths) ** 0.5
            if likeness[place] > most[number]:
                most[number], similar[number] = likeness[place], commit
    evidence = {
        "churn": np.array(churn),
        "fix_churn": np.array(fix_churn),
        "similar_commits": total,
        "most_similar_commit": most,
    }
    return evidence, similar


def by_kind(files: Sequence[IndexedFile]) -> Evidence:
    purposes = [purpose_of(file.path) for file in files]
    suffixes = [_path_facts(file.path)[2] for file in files]
    counts = Counter(suffixes)
    return {
        "test": np.array([purpose is Purpose.TEST for purpose in purposes], float),
        "example": np.array([purpose is Purpose.EXAMPLE for purpose in purposes], float),
        "package_init": np.array([file.path.endswith("__init__.py") for file in files], float),
        "suffix_share": np.array([counts[suffix] for suffix in suffixes]) / len(files),
    }
