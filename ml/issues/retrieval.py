"""From every source file to a pool of candidates, with the evidence for each.

Cheap evidence is gathered for all files. Only the pool is then read and parsed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ml.issues.content_evidence import by_function, quotes_in, shares_of
from ml.issues.file_evidence import by_history, by_kind, by_reference, by_text, relative
from ml.issues.index import IndexedFile, PastCommit, SearchIndex, Unit
from ml.issues.report import Frame, Report
from ml.issues.terms import Documents

POOL = 32

# Match scores, which the model sees on a log scale and also against the best candidate's.
_SCORES = (
    *("text", "text_title", "text_opening", "path", "path_title"),
    *("defines", "defines_code", "defines_title", "similar_commits", "most_similar_commit"),
    *("function", "function_title", "function_opening", "second_function", "function_named"),
    *("messages", "code_lines", "churn", "fix_churn", "size", "functions"),
)
_FACTS = (
    *("mention", "stem_named", "stem_in_title", "frame", "frame_depth", "frame_function"),
    *("test", "example", "package_init", "suffix_share", "title_coverage", "pool_rank"),
    *("report_length", "report_coverage", "report_has_frames", "repository_size"),
)
FEATURES = (*_SCORES, *(f"{name}_relative" for name in _SCORES), *_FACTS)

# Decides only which files enter the pool; their order there is learned.
_POOL_WEIGHTS = {
    "text": 1.0,
    "text_title": 0.4,
    "text_opening": 0.3,
    "path": 0.2,
    "path_title": 0.3,
    "defines_code": 0.3,
    "defines_title": 0.3,
    "similar_commits": 0.3,
    "churn": 0.3,
    "mention": 0.3,
    "frame_depth": 0.6,
    "test": -0.7,
    "example": -0.4,
}


@dataclass(frozen=True)
class Candidate:
    file: IndexedFile
    units: list[Unit]  # the best match first
    matching_functions: list[Unit]  # those of them that come close to the best
    messages: list[bytes]  # the pieces of the report's messages that it holds
    frame: Frame | None  # the innermost that is in this file
    is_mentioned: bool
    similar_commit: PastCommit | None

    @property
    def place(self) -> tuple[str, str, int]:
        return self.file.path, self.file.blob, self.units[0].number

    @cached_property
    def defined(self) -> set[bytes]:
        """Its functions and their classes. Unlike `file.names`, these come from a parse."""
        return {name.encode() for unit in self.units for name in unit.name.split(".")}


@dataclass(frozen=True)
class Pool:
    candidates: list[Candidate]
    features: NDArray[np.float32]  # [candidates, FEATURES]
    rest: list[str]  # the paths of all other files, likeliest first
    rarity: dict[int, float]  # of each of the report's terms, among all files


def retrieve(
    index: SearchIndex,
    commit: str,
    report: Report,
    ignores: Callable[[str], bool] = lambda path: False,
) -> Pool:
    files = [file for file in index.files(commit) if not ignores(file.path)]
    if not files:
        return Pool([], np.zeros((0, len(FEATURES)), np.float32), [], {})
    documents = Documents([file.terms for file in files])
    matches = documents.search(report.terms)
    references, frames = by_reference(files, report)
    history, similar = by_history(files, index.commits(commit), report)
    evidence = {
        **by_text(files, documents, matches, report),
        **references,
        **history,
        **by_kind(files),
    }
    merit = sum(weight * relative(evidence[name]) for name, weight in _POOL_WEIGHTS.items())
    best, rest = np.split(np.argsort(-np.asarray(merit), kind="stable"), [POOL])
    evidence = {name: column[best] for name, column in evidence.items()}

    chosen = [files[number] for number in best]
    contents = index.contents(chosen)
    functions, units, matching = by_function(index.units(chosen, contents), matches, report)
    messages = quotes_in(report.messages, contents)
    code_lines = quotes_in(report.code_lines, contents)
    evidence |= functions | {"messages": shares_of(messages), "code_lines": shares_of(code_lines)}
    evidence |= {f"{name}_relative": relative(evidence[name]) for name in _SCORES}
    evidence |= {name: np.log1p(evidence[name]) for name in _SCORES}
    evidence["pool_rank"] = np.log1p(np.arange(len(best), dtype=float))
    candidates = [
        Candidate(
            file=files[number],
            units=units[place],
            matching_functions=matching[place],
            messages=list(compress(report.messages, messages[place])),
            frame=frames.get(number),
            is_mentioned=references["mention"][number] >= 1,
            similar_commit=similar.get(number),
        )
        for place, number in enumerate(best.tolist())
    ]
    features = np.column_stack([evidence[name] for name in FEATURES]).astype(np.float32)
    rarity = dict(zip(matches.terms.tolist(), matches.rarity.tolist(), strict=True))
    return Pool(candidates, features, [files[number].path for number in rest], rarity)
