"""The files at one commit, each known by its number, and how they refer to each other."""

import operator
import os
import posixpath
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from ml.issues.outline import Import
from ml.issues.terms import Documents, Terms, count_terms, terms_of
from ml.issues.traces import path_parts
from ml.paths import Purpose, purpose_of

if TYPE_CHECKING:
    from ml.issues.index import SearchIndex

Parts = tuple[str, ...]

_MOST_HOPS = 5  # through re-exports, which may go round in a circle
_MOST_NAMESAKES = 3


@dataclass(frozen=True, slots=True)
class Location:
    parts: Parts
    folder: str
    suffix: str
    terms: Terms
    stem_terms: Terms
    purpose: Purpose


@lru_cache(maxsize=131_072)
def _location(path: str) -> Location:
    parts = path_parts(path)
    return Location(
        parts=parts,
        folder=posixpath.dirname(path),
        suffix=posixpath.splitext(path)[1],
        terms=count_terms(os.fsencode(" ".join([*parts[-4:], parts[-1]]))),
        stem_terms=count_terms(os.fsencode(parts[-1])),
        purpose=purpose_of(path),
    )


def _shared_ending(one: Parts, other: Parts) -> int:
    return sum(takewhile(bool, map(operator.eq, reversed(one), reversed(other))))


class Tree:
    def __init__(self, index: "SearchIndex", commit: str) -> None:
        self.index, self.commit = index, commit
        self.files, self.docs = index.files(commit)
        self.commits = index.commits(commit)
        self.locations = [_location(file.path) for file in self.files]
        self.texts = Documents([file.terms for file in self.files])
        self.names = Documents([file.names for file in self.files])
        self.by_stem: dict[str, list[int]] = defaultdict(list)
        self._by_folder: dict[str, list[int]] = defaultdict(list)
        for number, location in enumerate(self.locations):
            self.by_stem[location.parts[-1]].append(number)
            self._by_folder[location.folder].append(number)
        self._numbers = {file.path: number for number, file in enumerate(self.files)}
        self._packages = {path_parts(p) for p in self._numbers if p.endswith("/__init__.py")}
        self._definitions: dict[tuple[Parts, int], list[int]] = {}

    def __len__(self) -> int:
        return len(self.files)

    def number_of(self, path: str) -> int:
        """The file at a path from the past, or else its only namesake, or else -1."""
        if path not in self._numbers:
            then = _location(path)
            moved = self.by_stem.get(then.parts[-1], [])
            is_same = len(moved) == 1 and self.locations[moved[0]].suffix == then.suffix
            self._numbers[path] = moved[0] if is_same else -1
        return self._numbers[path]

    def closest(self, parts: Parts) -> tuple[list[int], int]:
        """The files whose paths end most like these parts, and how many parts they share."""
        shared = {
            number: _shared_ending(parts, self.locations[number].parts)
            for number in self.by_stem.get(parts[-1], [])
        }
        most = max(shared.values(), default=0)
        return [number for number, count in shared.items() if count == most], most

    def definition(self, parts: Parts, hops: int = _MOST_HOPS) -> list[int]:
        """The files that define a dotted name, past any that only import it."""
        if (parts, hops) not in self._definitions:
            self._definitions[parts, hops] = self._follow(parts, hops)
        return self._definitions[parts, hops]

    def _follow(self, parts: Parts, hops: int) -> list[int]:
        module, rest = self._module(parts)
        if module is None:
            return []
        definers = self.names.holders(rest[0]) if rest else [module]
        if module in definers or not hops:
            return [module]
        for found in self.index.outlines([self.files[module]])[0].imports:
            if found.name == rest[0]:
                return self.definition(self._absolute(found, module) + rest[1:], hops - 1)
        # It comes from `import *`, or is imported lazily.
        package = self.locations[module].parts
        within = [n for n in definers if self.locations[n].parts[: len(package)] == package]
        return within if len(within) <= _MOST_NAMESAKES else []

    def _module(self, parts: Parts) -> tuple[int | None, Parts]:
        """The file that the longest beginning of a dotted name stands for, and what is left."""
        for end in range(len(parts), 0, -1):
            for number in self.by_stem.get(parts[end - 1], []):
                own = self.locations[number].parts
                # `import json` does not mean the json.py inside one of the project's packages.
                if own[-end:] == parts[:end] and own[:-end] not in self._packages:
                    return number, parts[end:]
        return None, parts

    def _absolute(self, found: Import, importer: int) -> Parts:
        folders = self.files[importer].path.split("/")[: -found.level] if found.level else []
        return (*folders, *found.parts)

    def imported_by(self, number: int) -> list[int]:
        file = self.files[number]
        [outline] = self.index.outlines([file])
        used = {n for i in outline.imports for n in self.definition(self._absolute(i, number))}
        if self.locations[number].suffix == ".java":  # its own package needs no import
            beside = self._by_folder[self.locations[number].folder]
            stems = (terms_of(os.fsencode(self.locations[n].parts[-1])) or (0,) for n in beside)
            used.update(
                np.array(beside)[np.isin([s[-1] for s in stems], file.terms[:, 0])].tolist()
            )
        return sorted(used - {number})

    def parents_of(self, number: int, imported: list[int]) -> list[int]:
        """The files of the classes that it extends."""
        [outline] = self.index.outlines([self.files[number]])
        parents: set[int] = set()
        for base in outline.bases:
            definers = self.names.holders(base)
            parents.update(definers if len(definers) == 1 else set(definers) & set(imported))
        return sorted(parents - {number})
