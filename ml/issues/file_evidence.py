"""Evidence from words, cheap enough to gather for every file. Each column has a value a file."""

from collections import Counter

import numpy as np

from ml.issues.report import Report
from ml.issues.terms import Column, Documents, Matches, exact_terms, totals
from ml.issues.tree import Tree
from ml.paths import Purpose

Evidence = dict[str, Column]

BY_FOLDER = ("text_title", "commits_similar", "issues_similar", "recent_churn")


def relative(column: Column) -> Column:
    return column / max(float(column.max(initial=0)), 1e-9)


def by_text(tree: Tree, report: Report) -> tuple[Evidence, dict[str, Matches]]:
    """The evidence, and the searches behind it."""
    text = tree.texts.search(report.terms)
    paths = Documents([location.terms for location in tree.locations]).search(report.terms)
    stems = Documents([location.stem_terms for location in tree.locations]).search(report.terms)
    names = tree.names.search(report.names)
    phrases = exact_terms(report.phrases)
    zones = {f"text_{zone}": text.bm25(terms) for zone, terms in report.zones.items()}
    attainable = text.weights(report.title_terms) @ text.rarity
    overall = {
        "report_length": np.log1p(len(report.terms)),
        "report_coverage": np.count_nonzero(text.frequency) / max(len(report.terms), 1),
        "report_code": np.log1p(len(report.zones["code"])),
        "repository_size": np.log(len(tree)),
    }
    evidence = {
        "text": text.bm25(report.terms),
        **zones,
        "title_coverage": zones["text_title"] / max(float(attainable), 1e-9),
        "compounds": tree.texts.search(phrases).bm25(phrases),
        "path": paths.bm25(report.terms),
        "path_title": paths.bm25(report.title_terms),
        "path_opening": paths.bm25(report.opening_terms),
        "stem_title": stems.bm25(report.title_terms),
        "stem_title_coverage": stems.coverage(report.title_terms),
        "stem_prose_coverage": stems.coverage(report.zones["prose"]),
        "defines": names.shares(report.names),
        "defines_code": names.shares(exact_terms(report.code_words)),
        "defines_prose": names.shares(exact_terms(report.code_words & report.prose_words)),
        "defines_title": names.shares(exact_terms(report.title_words)),
        "size": tree.texts.lengths,
        **{name: np.full(len(tree), value) for name, value in overall.items()},
    }
    return evidence, {"text": text, "path": paths, "stem": stems}


def by_kind(tree: Tree) -> Evidence:
    counts = Counter(location.suffix for location in tree.locations)
    return {
        "test": np.array([at.purpose is Purpose.TEST for at in tree.locations], float),
        "example": np.array([at.purpose is Purpose.EXAMPLE for at in tree.locations], float),
        "package_init": np.array([file.path.endswith("__init__.py") for file in tree.files], float),
        "class_file": np.array([at.parts[-1][:1].isupper() for at in tree.locations], float),
        "suffix_share": np.array([counts[at.suffix] for at in tree.locations]) / len(tree),
    }


def by_folder(tree: Tree, evidence: Evidence) -> Evidence:
    """A report may point at a component more clearly than at any file in it."""
    numbers: dict[str, int] = {}
    folders = np.array([numbers.setdefault(at.folder, len(numbers)) for at in tree.locations])
    damping = np.sqrt(np.bincount(folders))
    return {
        f"folder_{name}": (totals(folders, evidence[name], len(numbers)) / damping)[folders]
        for name in BY_FOLDER
    }
