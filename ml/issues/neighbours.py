"""Evidence by way of other files: the best matches' neighbours, and matching tests and docs."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.issues.file_evidence import Evidence, relative
from ml.issues.index import IndexedFile, PastCommit
from ml.issues.past import Past
from ml.issues.report import Report
from ml.issues.terms import Column, Documents, Matches, Numbers, exact_terms, words_in
from ml.issues.tree import Tree

RELATIONS = ("imports", "imported", "extends", "extended", "changes_with", "beside", "named_like")

_SEEDS = 4
_STONES = 3
_KEY_WORDS = 12
_PASSAGE = 600  # bytes; two of these in a row are read
_TEST_AFFIX = re.compile(r"^test_?|^Test|_?[Tt]ests?(Case)?$")


def _best(scores: Column, count: int) -> tuple[Numbers, Column]:
    """The highest few that are above 0, and their weights."""
    best = np.argsort(-scores, kind="stable")[:count]
    best = best[scores[best] > 0]
    weights = relative(scores[best]) ** 4
    return best, weights / max(weights.sum(), 1)


def _links(tree: Tree, files: Numbers) -> tuple[list[list[int]], list[list[int]]]:
    """For each file, those that it imports and those that it extends."""
    tree.index.outlines([tree.files[number] for number in files])  # in one read
    imported = [tree.imported_by(number) for number in files]
    return imported, list(map(tree.parents_of, files, imported))


def _passed_on(weights: Column, targets: Sequence[Sequence[int]], count: int) -> Column:
    column = np.zeros(count)
    for weight, own in zip(weights, targets, strict=True):
        column[list(own)] += weight / max(len(own), 1) ** 0.5
    return column


def by_neighbours(tree: Tree, merit: Column, commits: Past[PastCommit]) -> Evidence:
    seeds, weights = _best(merit, _SEEDS)
    imported, parents = _links(tree, seeds)
    return {
        "imported_by_best": _passed_on(weights, imported, len(tree)),
        "parent_of_best": _passed_on(weights, parents, len(tree)),
        "changed_with_best": weights @ commits.changed_with(seeds),
    }


def by_stepping_stones(
    tree: Tree, report: Report, evidence: Evidence, text: Matches, commits: Past[PastCommit]
) -> Evidence:
    """Tests and docs speak the user's language, and name the source that they are about."""
    match = relative(evidence["text_prose"]) + relative(evidence["text_title"])
    tests, weights = _best(match * (evidence["test"] + evidence["example"]), _STONES)
    subjects = [
        tree.by_stem.get(_TEST_AFFIX.sub("", tree.locations[test].parts[-1]), []) for test in tests
    ]
    pages = Documents([page.terms for page in tree.docs]).search(report.terms)
    docs, doc_weights = _best(
        relative(pages.bm25(report.zones["prose"])) + relative(pages.bm25(report.title_terms)),
        _STONES,
    )
    stones = [*(tree.files[n] for n in tests), *(tree.docs[n] for n in docs)]
    named = _named_in_passages(tree, stones, _key_words(report, text, pages))
    return {
        "test_imports": _passed_on(weights, _links(tree, tests)[0], len(tree)),
        "test_subject": _passed_on(weights, subjects, len(tree)),
        "test_changed_with": weights @ commits.changed_with(tests),
        "test_names": weights @ named[: len(tests)],
        "doc_names": doc_weights @ named[len(tests) :],
    }


def _key_words(report: Report, text: Matches, pages: Matches) -> dict[bytes, float]:
    worth = text.rarity * (text.weights(report.title_terms) + text.weights(report.opening_terms))
    worth *= text.frequency + pages.frequency > 0
    words = {
        report.word_for_term[term].lower(): value
        for term, value in zip(text.terms.tolist(), worth, strict=True)
        if value and term in report.word_for_term
    }
    return {word: words[word] for word in sorted(words, key=lambda w: -words[w])[:_KEY_WORDS]}


def _named_in_passages(
    tree: Tree, stones: Sequence[IndexedFile], key_words: dict[bytes, float]
) -> NDArray[np.float64]:
    """[stones, files]: which files define the names in each stone's best passage."""
    rows = np.zeros((len(stones), len(tree)))
    for row, content in zip(rows, tree.index.contents(stones), strict=True):
        scores, lowered = np.zeros(len(content) // _PASSAGE + 1), content.lower()
        for word, worth in key_words.items():
            found = {match.start() // _PASSAGE for match in re.finditer(re.escape(word), lowered)}
            scores[list(found | {max(place - 1, 0) for place in found})] += worth
        start = int(scores.argmax()) * _PASSAGE
        words = set(words_in(content[start : start + 2 * _PASSAGE]))
        # A message's key often begins with its class: `SaveDialog_title`.
        words |= {word.partition(b"_")[0] for word in words if word[:1].isupper()}
        names = exact_terms(sorted(word for word in words if not word.islower() or b"_" in word))
        row[:] = tree.names.search(names).shares(names) * (scores.max() > 0)
    return rows


def relations_among(tree: Tree, pool: Numbers, commits: Past[PastCommit]) -> NDArray[np.float64]:
    """[pool, pool, RELATIONS]: how the first stands to the second."""
    imports, extends = (
        np.array([[number in own for number in pool.tolist()] for own in map(set, links)])
        for links in _links(tree, pool)
    )
    locations = [tree.locations[number] for number in pool]
    folders = np.array([location.folder for location in locations])
    stems = [set(location.stem_terms[:, 0].tolist()) for location in locations]
    matrices = (
        *(imports, imports.T, extends, extends.T),
        commits.changed_with(pool, pool).T,
        folders[:, None] == folders,
        np.array([[len(a & b) / max(len(a | b), 1) for b in stems] for a in stems]),
    )
    return np.asarray(np.stack(matrices, axis=2) * (1 - np.eye(len(pool)))[:, :, None])
