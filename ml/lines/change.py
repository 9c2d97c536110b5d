"""A set of file diffs with who made it and when: a commit, a pull request or uncommitted work."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ml.git.diffs import FileDiff
from ml.history.fixes import sounds_like_chore, sounds_like_fix
from ml.history.words import tokens_of
from ml.paths import Purpose, purpose_of

CHANGE_FEATURES = (
    *("change_files", "change_added", "change_removed", "change_tests_added", "change_new_files"),
    *("title_fix", "title_chore", "title_feature", "title_tidying"),
)

_FEATURE = re.compile(r"\b(feat(ure)?|add(s|ed)?|support|implement\w*|new|allow|introduce)\b", re.I)
_TIDYING = re.compile(r"\b(renam|mov|remov|revert|bump|releas|version|clean|simplif)", re.I)


def squeezed(line: bytes) -> bytes:
    return b"".join(line.split())


@dataclass(frozen=True)
class Change:
    files: Sequence[FileDiff]
    title: str

    @cached_property
    def removed_lines(self) -> set[bytes]:
        return {squeezed(line) for f in self.files for hunk in f.hunks for line in hunk.removed}

    @cached_property
    def inserted_tokens(self) -> bytes:
        """Each with a space on either side."""
        # A hunk at a time: as one list, the tokens of a huge change would take 100 MB.
        texts = (b" ".join(hunk.inserted) for file in self.files for hunk in file.hunks)
        return b" %s " % b" ".join(map(b" ".join, filter(None, map(tokens_of, texts))))

    @cached_property
    def features(self) -> list[float]:
        product = [file for file in self.files if purpose_of(file.name) is Purpose.PRODUCT]
        counts = (
            len(product),
            sum(file.added for file in product),
            sum(file.removed for file in product),
            sum(file.added for file in self.files if purpose_of(file.name) is Purpose.TEST),
            sum(file.old_path is None for file in product),
        )
        return [
            *map(math.log1p, counts),
            sounds_like_fix(self.title),
            sounds_like_chore(self.title),
            bool(_FEATURE.search(self.title)),
            bool(_TIDYING.search(self.title)),
        ]
