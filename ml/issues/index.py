"""What retrieval knows of one repository, keyed by blob and commit so that any tree reuses it."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ml.cache import Cache
from ml.files import replacing
from ml.git.commits import read_commits, touched_paths
from ml.git.diffs import new_blobs
from ml.git.repository import Repository
from ml.history.fixes import sounds_like_fix
from ml.issues.outline import Import, bases_in, imports_in, literal_runs
from ml.issues.terms import Terms, count_terms, each_once, exact_terms
from ml.issues.tree import Tree
from ml.paths import is_authored, unreadable_because
from ml.progress import Progress, silent
from ml.syntax.languages import LANGUAGES, language_of
from ml.syntax.source import parse

_FORMAT = "search-2.sqlite"  # a cache: change this with the layout or the terms
_PAST_COMMITS = 4000
_SWEEPING_COMMIT = 30  # files; one that touches more says nothing about any of them

# Files in languages that are not parsed are still ranked, by their text.
SUFFIXES = {
    *LANGUAGES,
    *(".c", ".cc", ".cpp", ".cs", ".cu", ".go", ".groovy", ".h", ".hpp", ".js", ".jsx", ".kt"),
    *(".php", ".pyx", ".rb", ".rs", ".scala", ".swift", ".ts", ".tsx", ".vue"),
}
# These are never an answer, but may lead to one.
_PROSE_SUFFIXES = (".adoc", ".md", ".properties", ".rst", ".txt")


@dataclass(frozen=True, slots=True)
class IndexedFile:
    path: str
    blob: str
    terms: Terms
    names: Terms  # those that it defines


@dataclass(frozen=True, slots=True)
class Unit:
    """A function, or all of a file that lies outside functions."""

    name: str  # empty for the latter
    line: int  # of the name, from 1
    number: int  # in `Source.functions`, or -1
    terms: Terms


class Place(NamedTuple):
    path: str
    blob: str
    unit: int  # a function's number, or -1 for what lies outside functions


@dataclass(frozen=True, slots=True)
class Outline:
    imports: list[Import]
    bases: list[str]
    literals: Terms  # the word runs of its strings


@dataclass(frozen=True, slots=True)
class PastCommit:
    sha: str
    title: str
    paths: list[str]
    terms: Terms
    is_fix: bool


def _pack(about: object, arrays: Sequence[Terms]) -> bytes:
    header = json.dumps([about, [len(array) for array in arrays]])
    return b"".join([header.encode(), b"\n", *(array.tobytes() for array in arrays)])


def _unpack(packed: bytes) -> tuple[Any, list[Terms]]:
    header, _, body = packed.partition(b"\n")
    about, lengths = json.loads(header)
    terms, arrays, start = np.frombuffer(body, np.uint32).reshape(-1, 2), [], 0
    for length in lengths:
        arrays.append(terms[start : start + length])
        start += length
    return about, arrays


class SearchIndex:
    """It also holds the last tree and commits in memory, as the next report will need the same."""

    def __init__(self, repository: Repository, folder: Path, progress: Progress = silent) -> None:
        self.repository, self.progress = repository, progress
        self.cache = Cache(folder / _FORMAT)
        self._updated = folder / f"{_FORMAT}.commit"
        self._files: dict[tuple[str, str], IndexedFile] = {}
        self._commits: dict[str, PastCommit] = {}
        self._outlines: dict[str, Outline] = {}
        self._tree: Tree | None = None

    def update(self, commit: str) -> None:
        """Put on disk what a report at this commit will need, reading only what is new."""
        repository = self.repository
        was = self._updated.read_text(errors="replace") if self._updated.exists() else ""
        last = repository.find(was) if re.fullmatch("[0-9a-f]+", was) else None
        blobs = new_blobs(repository, last, commit) if last else repository.tree(commit)
        keys = [_key(path, blob) for path, blob in blobs.items() if _is_indexed(path)]
        self.cache.get("file", keys, self._index_files)
        self.cache.get("commit", self._latest(commit, last), self._index_commits)
        with replacing(self._updated) as scratch:
            scratch.write_text(commit)

    def tree(self, commit: str) -> Tree:
        if self._tree is None or self._tree.commit != commit:
            self._tree = None  # so that two are never in memory at once
            self._tree = Tree(self, commit)
        return self._tree

    def files(self, commit: str) -> tuple[list[IndexedFile], list[IndexedFile]]:
        """The source files, and the documentation."""
        tree = [entry for entry in self.repository.tree(commit).items() if _is_indexed(entry[0])]
        new = [entry for entry in tree if entry not in self._files]
        packed = self.cache.get("file", [_key(*entry) for entry in new], self._index_files)
        for entry, record in zip(new, packed, strict=True):
            self._files[entry] = IndexedFile(*entry, *_unpack(record)[1])
        self._files = {entry: self._files[entry] for entry in tree}
        self._outlines = {b: self._outlines[b] for _, b in tree if b in self._outlines}
        files = [file for file in self._files.values() if len(file.terms)]
        return (
            [file for file in files if not file.path.endswith(_PROSE_SUFFIXES)],
            [file for file in files if file.path.endswith(_PROSE_SUFFIXES)],
        )

    def _index_files(self, keys: list[str]) -> Iterator[bytes]:
        contents = self.repository.blobs(key.partition(".")[0] for key in keys)
        pairs = zip(keys, contents, strict=True)
        for key, content in self.progress(pairs, "Indexing files", len(keys)):
            text = b"" if content is None or unreadable_because(content) else b"\n" + content
            language = language_of(key)
            found = language.defined_names.findall(text) if language else []
            yield _pack(None, [count_terms(text), exact_terms(map(b"".join, found))])

    def contents(self, files: Sequence[IndexedFile]) -> list[bytes]:
        return [content or b"" for content in self.repository.blobs(file.blob for file in files)]

    def _derived(
        self, kind: str, files: Sequence[IndexedFile], derive: Callable[[IndexedFile, bytes], bytes]
    ) -> Iterator[tuple[Any, list[Terms]]]:
        """What is too slow to work out for a whole tree, and so waits until a file is wanted."""
        keys = [_key(file.path, file.blob) for file in files]
        by_key = dict(zip(keys, files, strict=True))

        def compute(missing: list[str]) -> Iterator[bytes]:
            wanted = [by_key[key] for key in missing]
            return map(derive, wanted, self.contents(wanted))

        return map(_unpack, self.cache.get(kind, keys, compute))

    def outlines(self, files: Sequence[IndexedFile]) -> list[Outline]:
        new = [file for file in files if file.blob not in self._outlines]
        derived = self._derived("outline", new, _outline)
        for file, ((imports, bases), [literals]) in zip(new, derived, strict=True):
            read = [Import(level, tuple(parts), name) for level, parts, name in imports]
            self._outlines[file.blob] = Outline(read, bases, literals)
        return [self._outlines[file.blob] for file in files]

    def units(self, files: Sequence[IndexedFile]) -> list[list[Unit]]:
        return [
            [
                Unit(name, line, number, terms)
                for (name, line, number), terms in zip(about, arrays, strict=True)
            ]
            for about, arrays in self._derived("units", files, _units)
        ]

    def commits(self, commit: str) -> list[PastCommit]:
        """The latest commits that lead to this one, newest first."""
        shas = self._latest(commit)
        new = [sha for sha in shas if sha not in self._commits]
        packed = self.cache.get("commit", new, self._index_commits)
        for sha, record in zip(new, packed, strict=True):
            (title, paths, is_fix), [terms] = _unpack(record)
            self._commits[sha] = PastCommit(sha, title, paths, terms, is_fix)
        self._commits = {sha: self._commits[sha] for sha in shas}
        return list(self._commits.values())

    def _latest(self, commit: str, after: str | None = None) -> list[str]:
        if self.repository.is_shallow:
            return []
        span = f"{after}..{commit}" if after else commit
        listed = self.repository.run("rev-list", "--first-parent", f"-n{_PAST_COMMITS}", span, "--")
        return listed.decode().split()

    def _index_commits(self, shas: list[str]) -> Iterator[bytes]:
        commits = read_commits(self.repository, shas)
        for commit, paths in zip(commits, touched_paths(self.repository, commits), strict=True):
            kept = [p for p in paths if _is_indexed(p) and not p.endswith(_PROSE_SUFFIXES)]
            about = (commit.title, kept if len(kept) <= _SWEEPING_COMMIT else [])
            terms = count_terms(commit.title.encode())
            yield _pack([*about, sounds_like_fix(commit.title)], [terms])


@lru_cache(maxsize=131_072)
def _is_indexed(path: str) -> bool:
    suffix = posixpath.splitext(path)[1]
    return (suffix in SUFFIXES or suffix in _PROSE_SUFFIXES) and is_authored(path)


def _key(path: str, blob: str) -> str:
    return blob + posixpath.splitext(path)[1]  # the suffix decides how a blob is read


def _outline(_: IndexedFile, content: bytes) -> bytes:
    code = content.decode(errors="replace")
    return _pack([imports_in(code), bases_in(code)], [each_once(sorted(literal_runs(code)))])


def _units(file: IndexedFile, content: bytes) -> bytes:
    source = parse(file.path, content)
    if source is None:
        return _pack([("", 1, -1)], [file.terms])
    lines = source.content.split(b"\n")
    outside = (
        line for line, owner in zip(lines, source.function_by_line, strict=False) if not owner
    )
    about, texts = [("", 1, -1)], [b" ".join(outside)]
    for number, function in enumerate(source.functions):
        about.append((function.name, function.name_line + 1, number))
        texts.append(b" ".join([os.fsencode(function.name), *lines[function.start : function.end]]))
    return _pack(about, [count_terms(text) for text in texts])
