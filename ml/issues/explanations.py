"""Why a file may be the one that a report concerns. Each reason can be checked."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice

from ml.issues.report import Report
from ml.issues.retrieval import Candidate
from ml.issues.terms import count_terms
from ml.reasons import Code, CommitLink, Reason

_REASONS = 3
_NAMES = 3
_RARE = 3  # among the candidates: evidence that more of them share singles out none


def explain(candidate: Candidate, report: Report, pool: Sequence[Candidate]) -> list[Reason]:
    found = list(islice(_specific(candidate, report, pool), _REASONS))
    return found or list(_shared_words(candidate, report))


def _listed(names: Sequence[bytes]) -> Reason:
    parts = [part for name in names[:_NAMES] for part in (", ", Code(os.fsdecode(name)))]
    return tuple(parts[1:])


def _specific(candidate: Candidate, report: Report, pool: Sequence[Candidate]) -> Iterator[Reason]:
    if frame := candidate.frame:
        where = (", in ", Code(frame.function)) if frame.function else ()
        yield ("The stack trace passes through it", *where, ".")
    elif candidate.is_mentioned:
        yield ("The report names it.",)

    for message in candidate.messages:
        if sum(message in other.messages for other in pool) < _RARE:
            yield (
                "It holds the text ",
                Code(message.decode(errors="replace")),
                " from the report.",
            )
            break

    named = report.code_words & candidate.defined
    rare = [word for word in named if sum(word in other.defined for other in pool) < _RARE]
    if rare := sorted(rare, key=lambda word: (word not in report.title_words, -len(word), word)):
        yield ("It defines ", *_listed(rare), ", which the report mentions.")

    if commit := candidate.similar_commit:
        title = set(report.title_terms[:, 0].tolist())
        if len(title.intersection(commit.terms[:, 0].tolist())) >= max(3, len(title) / 2):
            link = CommitLink(commit.sha, commit.title[:100])
            yield ("A commit with a similar title changed it: ", link, ".")


def _shared_words(candidate: Candidate, report: Report) -> Iterator[Reason]:
    counts = dict(candidate.file.terms.tolist())
    uses = {
        word: min((counts.get(term, 0) for term in count_terms(word)[:, 0].tolist()), default=0)
        for word in report.title_words
    }
    if shared := sorted(filter(uses.get, uses), key=lambda word: (-uses[word] * len(word), word)):
        yield ("It shares words with the title: ", *_listed(shared), ".")
