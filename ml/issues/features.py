"""What retrieval tells the models about a report and its pool of candidates."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ml.issues.file_evidence import BY_FOLDER
from ml.issues.neighbours import RELATIONS
from ml.issues.terms import Numbers

POOL = 40
TERMS = 64  # of the report, those that the ranker weighs one by one

_ZONES = ("title", "opening", "prose", "code", "errors", "names")
_PAST = ("count", "similar", "closest", "title", "prose")

# Match scores, which the models see on a log scale and also against the best candidate's.
SCORES = (
    *(f"{unit}{zone}" for unit in ("text", "function") for zone in ("", *map("_".__add__, _ZONES))),
    *("compounds", "path", "path_title", "path_opening", "stem_title", "size", "functions"),
    *("defines", "defines_code", "defines_prose", "defines_title"),
    *(f"{kind}_{name}" for kind in ("commits", "issues") for name in _PAST),
    *("churn", "recent_churn", "latest_churn", "fix_churn", "similar_churn"),
    *(f"folder_{name}" for name in BY_FOLDER),
    *("imported_by_best", "parent_of_best", "changed_with_best"),
    *("test_imports", "test_subject", "test_changed_with", "test_names", "doc_names"),
    *(
        "second_function",
        "function_named",
        "messages",
        "literals",
        "code_lines",
        "phrases",
        "calls",
    ),
)
_FACTS = (
    *("mention", "linked", "used", "used_in_title", "frame", "frame_depth", "frame_function"),
    *("stem_named", "stem_in_prose", "stem_in_title", "stem_title_coverage", "stem_prose_coverage"),
    *("function_in_title", "method_named", "title_coverage", "pool_rank"),
    *("test", "example", "package_init", "class_file", "suffix_share"),
    *("report_length", "report_coverage", "report_code", "report_frames", "repository_size"),
)
FILE_FEATURES = (*SCORES, *(f"{name}_relative" for name in SCORES), *_FACTS)
TERM_FEATURES = ("rarity", *_ZONES, "count", "commit_rarity", "path_rarity", "is_word", "length")
FIELDS = (  # the places in a file where a term may be found
    *("text", "path", "stem", "commits", "issues"),
    *("function", "second_function", "function_name", "function_names"),
)
# All of them, as a model's card lists them.
FEATURES = (
    *FILE_FEATURES,
    *(f"term {name}" for name in TERM_FEATURES),
    *(f"field {name}" for name in FIELDS),
    *(f"relation {name}" for name in RELATIONS),
)


@dataclass(frozen=True)
class Features:
    """A report with fewer terms is padded with zeros."""

    files: NDArray[np.float16]  # [candidates, FILE_FEATURES]
    hashes: NDArray[np.uint32]  # [TERMS]
    terms: NDArray[np.float16]  # [TERMS, TERM_FEATURES]
    fields: NDArray[np.float16]  # [candidates, FIELDS, TERMS]
    relations: NDArray[np.float16]  # [candidates, candidates, RELATIONS]

    def reordered(self, order: Numbers) -> "Features":
        relations = self.relations[np.ix_(order, order)]
        return replace(
            self, files=self.files[order], fields=self.fields[order], relations=relations
        )
