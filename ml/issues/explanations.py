"""Why a file may be the one that a report concerns. Each reason can be checked."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from ml.issues.report import Report
from ml.issues.retrieval import Candidate, Pool
from ml.issues.terms import Terms
from ml.reasons import Code, CommitLink, IssueLink, Reason, brief, with_commas

_REASONS = 3
_NAMES = 3
_LEAST_RARITY = 1.0  # as BM25 has it: a word in over a third of all files singles out none
_RARE = 3  # among the candidates: evidence that more of them share singles out none


def explain(candidate: Candidate, report: Report, pool: Pool) -> list[Reason]:
    found = list(islice(_specific(candidate, report, pool.candidates), _REASONS))
    return found or list(_shared_words(candidate, report, pool.rarity))


def _listed(names: Sequence[bytes]) -> Reason:
    return with_commas(Code(os.fsdecode(name)) for name in names[:_NAMES])


def _specific(candidate: Candidate, report: Report, pool: Sequence[Candidate]) -> Iterator[Reason]:
    if frame := candidate.frame:
        where = (", in ", Code(frame.function)) if frame.function else ()
        yield ("The stack trace passes through it", *where, ".")
    elif candidate.is_mentioned:
        yield ("The report names it.",)
    elif used := [parts for parts in candidate.used if parts[-1].encode() in candidate.defined]:
        yield ("The report's ", Code(".".join(used[0])), " is defined here.")

    if message := _message(candidate, report, pool):
        yield ("It holds the text ", Code(message), " from the report.")

    if (issue := candidate.similar_issue) and _reads_like(issue.terms, report):
        link = IssueLink(issue.number, brief(issue.title))
        yield ("The fix for a similar issue changed it: ", link, ".")

    named = (report.code_words & candidate.defined) - {p[-1].encode() for p in candidate.used}
    rare = [word for word in named if sum(word in other.defined for other in pool) < _RARE]
    if rare := sorted(rare, key=lambda word: (word not in report.title_words, -len(word), word)):
        yield ("It defines ", *_listed(rare), ", which the report mentions.")

    if (commit := candidate.similar_commit) and _reads_like(commit.terms, report):
        changed = CommitLink(commit.sha, brief(commit.title))
        yield ("A commit with a similar title changed it: ", changed, ".")


def _message(candidate: Candidate, report: Report, pool: Sequence[Candidate]) -> str | None:
    shared = (run for run in report.messages if run in candidate.literals)
    rare = (run for run in shared if sum(run in other.literals for other in pool) < _RARE)
    return next((report.messages[run] for run in rare), None)


def _reads_like(terms: Terms, report: Report) -> bool:
    title = set(report.title_terms[:, 0].tolist())
    return len(title.intersection(terms[:, 0].tolist())) >= max(3, len(title) / 2)


def _shared_words(
    candidate: Candidate, report: Report, rarity: Mapping[int, float]
) -> Iterator[Reason]:
    """Those that did most for its match: rare elsewhere, frequent here, and best in the title."""
    counts = dict(candidate.file.terms.tolist())
    weights = {
        word: rarity[term] * math.log1p(counts[term]) * (3 if word in report.title_words else 1)
        for term, word in report.word_for_term.items()
        if term in counts and rarity[term] >= _LEAST_RARITY
    }
    if shared := sorted(weights, key=lambda word: (-weights[word], word)):
        yield ("It shares words with the report: ", *_listed(shared), ".")
