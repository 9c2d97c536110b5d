"""Reading files at a commit, without following a link or loading what is too large."""

import os
from collections.abc import Collection
from typing import NamedTuple

from ml.errors import GitError
from ml.git.repository import REGULAR_MODES, Repository, git
from ml.paths import MAX_FILE_BYTES


class Entry(NamedTuple):
    blob: str
    size: int
    is_regular: bool


def entries(repository: Repository, commit: str, paths: Collection[str]) -> dict[str, Entry]:
    """Those of the paths that exist. One that ends in / stands for all that is directly in it."""
    if not paths:
        return {}
    arguments = ("ls-tree", "-l", "-z", "--full-tree", commit, "--", *paths)
    found = {}
    for line in git(repository.root, *arguments, env={"GIT_LITERAL_PATHSPECS": "1"}).split(b"\0")[
        :-1
    ]:
        header, path = line.split(b"\t", 1)
        mode, _, blob, size = header.split()
        length = int(size) if size.isdigit() else 0
        found[os.fsdecode(path)] = Entry(blob.decode(), length, mode in REGULAR_MODES)
    return found


def read(repository: Repository, files: Collection[Entry]) -> list[bytes]:
    contents = [c for c in repository.blobs(file.blob for file in files) if c is not None]
    if len(contents) != len(files):
        raise GitError("a file's content is missing from the repository")
    return contents


def source_lines(
    repository: Repository, commit: str, paths: Collection[str]
) -> dict[str, list[str]]:
    """Lines are counted by LF alone, as git does."""
    found = entries(repository, commit, paths)
    files = {path: e for path, e in found.items() if e.is_regular and e.size <= MAX_FILE_BYTES}
    return {
        path: content.decode("utf-8-sig", errors="replace").split("\n")
        for path, content in zip(files, read(repository, files.values()), strict=True)
    }
