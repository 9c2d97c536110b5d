"""From every source file to a pool of candidates, with the evidence for each.

Cheap evidence is gathered for all files. Only the pool is then read and parsed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ml.issues.content_evidence import Functions, by_quotes
from ml.issues.earlier import FixedIssue
from ml.issues.features import FIELDS, FILE_FEATURES, POOL, SCORES, TERM_FEATURES, TERMS, Features
from ml.issues.file_evidence import Evidence, by_folder, by_kind, by_text, relative
from ml.issues.index import IndexedFile, PastCommit, Place, SearchIndex, Unit
from ml.issues.neighbours import by_neighbours, by_stepping_stones, relations_among
from ml.issues.past import Past, by_churn
from ml.issues.references import References
from ml.issues.report import Report
from ml.issues.terms import Column, Matches, Numbers
from ml.issues.traces import Frame
from ml.issues.tree import Parts

# These decide only which files enter the pool; their order there is learned.
POOL_WEIGHTS = {
    "text": 1.6,
    "text_title": 0.9,
    "text_opening": 0.7,
    "text_prose": 1.0,
    "text_names": 0.7,
    "title_coverage": 0.6,
    "compounds": 0.6,
    "path": 1.1,
    "path_title": 0.6,
    "defines": 0.3,
    "defines_code": 0.4,
    "defines_title": 0.4,
    "size": 0.4,
    "test": -3.0,
    "example": -0.8,
    "mention": 0.8,
    "linked": 0.9,
    "frame_depth": 1.3,
    "stem_named": 0.3,
    "churn": 0.2,
    "recent_churn": 0.6,
    "commits_similar": 0.4,
    "commits_closest": 0.7,
    "commits_title": 0.7,
    "issues_closest": 0.4,
    "issues_similar": 0.3,
    "issues_prose": 0.3,
    "test_changed_with": 0.3,
    "imported_by_best": 0.9,
    "parent_of_best": 0.3,
    "changed_with_best": 0.5,
}


@dataclass(frozen=True)
class Candidate:
    file: IndexedFile
    units: list[Unit]  # the best match first
    matching_functions: list[Unit]  # those of them that come close to the best
    literals: set[int]  # the word runs of its strings
    frame: Frame | None  # of those in this file, the nearest to the fault
    is_mentioned: bool
    used: list[Parts]  # the names in the report's code that lead here
    similar_commit: PastCommit | None
    similar_issue: FixedIssue | None

    @property
    def place(self) -> Place:
        return Place(self.file.path, self.file.blob, self.units[0].number)

    @cached_property
    def defined(self) -> set[bytes]:
        """Its functions and their classes. Unlike `file.names`, these come from a parse."""
        return {name.encode() for unit in self.units for name in unit.name.split(".")}


@dataclass(frozen=True)
class Pool:
    candidates: list[Candidate]
    features: Features
    rest: list[str]  # the paths of all other files, likeliest first
    rarity: dict[int, float]  # of each of the report's terms, among all files
    bm25: list[str]  # the baseline's order


def retrieve(
    index: SearchIndex,
    commit: str,
    report: Report,
    ignores: Callable[[str], bool] = lambda path: False,
    earlier: Sequence[FixedIssue] = (),
) -> Pool | None:
    """None if there is no source file to rank."""
    tree = index.tree(commit)
    allowed = np.array([not ignores(file.path) for file in tree.files], bool)
    if not allowed.any():
        return None
    evidence, searches = by_text(tree, report)
    text, references = searches["text"], References(tree, report)
    commits, issues = Past(tree, tree.commits, report), Past(tree, earlier, report)
    evidence |= by_kind(tree) | references.evidence() | by_churn(tree, commits)
    evidence |= commits.evidence("commits") | issues.evidence("issues")
    evidence |= by_folder(tree, evidence)
    evidence |= by_stepping_stones(tree, report, evidence, text, commits)
    evidence |= by_neighbours(tree, _merit(evidence) * allowed, commits)
    order = np.argsort(-_merit(evidence), kind="stable")
    best, rest = np.split(order[allowed[order]], [POOL])
    products = np.flatnonzero(evidence["test"] + evidence["example"] == 0)
    baseline = products[np.argsort(-evidence["text"][products], kind="stable")]

    files = [tree.files[number] for number in best]
    lines = [references.lines.get(number, 0) for number in best.tolist()]
    functions, outlines = Functions(index.units(files), lines, text, report), index.outlines(files)
    evidence = {name: column[best] for name, column in evidence.items()}
    evidence |= functions.evidence() | by_quotes(report, index.contents(files), outlines)
    slots, terms = _weighed_terms(report, searches, commits.texts)
    searches |= {"commits": commits.profiles, "issues": issues.profiles}
    tables = {name: found.table(best, slots) for name, found in searches.items()}
    tables |= functions.tables(slots)
    padding = (0, TERMS - len(slots))
    features = Features(
        files=_file_features(evidence),
        hashes=np.pad(text.terms[slots], padding),
        terms=np.pad(terms, (padding, (0, 0))).astype(np.float16),
        fields=np.stack(
            [np.pad(tables[f], ((0, 0), padding)) for f in FIELDS], 1, dtype=np.float16
        ),
        relations=relations_among(tree, best, commits).astype(np.float16),
    )
    candidates = [
        Candidate(
            file=files[place],
            units=functions.ordered(place),
            matching_functions=functions.matching(place),
            literals=set(outlines[place].literals[:, 0].tolist()),
            frame=references.frames.get(number),
            is_mentioned=references.mentions.get(number, 0) >= 1,
            used=references.used.get(number, []),
            similar_commit=commits.closest_to(number),
            similar_issue=issues.closest_to(number),
        )
        for place, number in enumerate(best.tolist())
    ]
    return Pool(
        candidates=candidates,
        features=features,
        rest=[tree.files[number].path for number in rest],
        rarity=dict(zip(text.terms.tolist(), text.rarity.tolist(), strict=True)),
        bm25=[tree.files[number].path for number in baseline],
    )


def _merit(evidence: Evidence) -> Column:
    """By what is known so far."""
    known = (name for name in POOL_WEIGHTS if name in evidence)
    return np.asarray(sum(POOL_WEIGHTS[name] * relative(evidence[name]) for name in known))


def _file_features(evidence: Evidence) -> NDArray[np.float16]:
    columns = {
        **evidence,
        **{name: np.log1p(evidence[name]) for name in SCORES},
        **{f"{name}_relative": relative(evidence[name]) for name in SCORES},
        "pool_rank": np.log1p(np.arange(len(evidence["text"]))),
    }
    return np.column_stack([columns[name] for name in FILE_FEATURES]).astype(np.float16)


def _weighed_terms(
    report: Report, searches: dict[str, Matches], commits: Matches
) -> tuple[Numbers, NDArray[np.float64]]:
    """The most promising terms, as places in each search, and their features."""
    text, words = searches["text"], report.word_for_term
    zones = {zone: text.weights(terms) for zone, terms in report.zones.items()}
    lengths = np.array([len(words.get(term, b"")) for term in text.terms.tolist()])
    columns = {
        **zones,
        "rarity": text.rarity,
        "count": text.weights(report.terms),
        "commit_rarity": commits.rarity,
        "path_rarity": searches["path"].rarity,
        "is_word": lengths > 0,  # and not only a part of one
        "length": np.log1p(lengths),
    }
    promise = (1 + text.rarity) * (
        0.5 * columns["count"] + sum(zones.values()) + 3 * zones["title"]
    )
    slots = np.argsort(-promise, kind="stable")
    slots = slots[(text.frequency + commits.frequency)[slots] > 0][:TERMS]
    return slots, np.column_stack([columns[name] for name in TERM_FEATURES])[slots]
