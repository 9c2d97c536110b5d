"""Diffs without context, blind to white space, as both training and reviews read them."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import NamedTuple

from ml.git.repository import REGULAR_MODES, Repository, git_output
from ml.paths import MAX_FILE_BYTES

# Used with plumbing commands only, which ignore a user's diff settings. --text and
# --no-textconv keep a repository's attributes from hiding or rewriting a file.
RENAMES = ("-M", "-l1000")
PATCH = ("-p", "-U0", "-w", "--text", "--no-textconv", "--indent-heuristic", "--full-index")

_HUNK_HEADER = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_COMMIT_HEADER = re.compile(rb"[0-9a-f]{40,64}\n")


class Hunk(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`, counting lines from 0."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int
    removed: list[bytes]
    inserted: list[bytes]


@dataclass(slots=True)
class FileDiff:
    old_path: str | None = None  # None for a new file
    path: str | None = None  # None for a deleted file
    old_blob: str = ""
    blob: str = ""
    is_regular: bool = True  # neither a symbolic link nor a submodule
    hunks: list[Hunk] = field(default_factory=list)
    is_too_large: bool = False  # before or after, and so not compared

    @property
    def name(self) -> str:
        return self.path or self.old_path or ""

    @property
    def added(self) -> int:
        return sum(hunk.new_end - hunk.new_start for hunk in self.hunks)

    @property
    def removed(self) -> int:
        return sum(hunk.old_end - hunk.old_start for hunk in self.hunks)


def read_patches(lines: Iterable[bytes]) -> Iterator[list[FileDiff]]:
    """Parse git's output: the files before any commit's id, then those of each commit."""
    files: list[FileDiff] = []
    file = FileDiff()
    for line in lines:
        if file.hunks and line[0] in b"+-\\":
            if line[0] == ord("-"):
                file.hunks[-1].removed.append(line[1:])
            elif line[0] == ord("+"):
                file.hunks[-1].inserted.append(line[1:])
        elif header := _HUNK_HEADER.match(line):
            old, new = _span(header[1], header[2]), _span(header[3], header[4])
            file.hunks.append(Hunk(*old, *new, [], []))
        elif line.startswith(b"diff --git "):
            file = FileDiff()
            files.append(file)
        elif _COMMIT_HEADER.fullmatch(line):
            yield [file for file in files if file.name]
            files = []
        else:
            _read_header(file, line[:-1])
    yield [file for file in files if file.name]


def _span(start: bytes, count: bytes | None) -> tuple[int, int]:
    length = 1 if count is None else int(count)
    # git names an empty span by the line before it.
    first = int(start) - 1 if length else int(start)
    return first, first + length


def _read_header(file: FileDiff, line: bytes) -> None:
    if line.startswith(b"--- "):
        file.old_path = None if line == b"--- /dev/null" else _unquote(line[4:])[2:]
    elif line.startswith(b"+++ "):
        file.path = None if line == b"+++ /dev/null" else _unquote(line[4:])[2:]
    elif line.startswith(b"rename from "):
        file.old_path = _unquote(line[12:])
    elif line.startswith(b"rename to "):
        file.path = _unquote(line[10:])
    elif line.startswith(b"new file mode "):
        file.is_regular = line.endswith(REGULAR_MODES)
    elif line.startswith(b"index "):
        ids, _, mode = line[6:].partition(b" ")
        file.old_blob, _, file.blob = ids.decode().partition("..")
        file.is_regular &= not mode or mode in REGULAR_MODES


def _unquote(name: bytes) -> str:
    name = name.removesuffix(b"\t")  # git ends a name that holds a space with a tab
    if name.startswith(b'"'):
        name = codecs.escape_decode(name[1:-1])[0]
    return os.fsdecode(name)


def _comparison(base: str, head: str | None) -> tuple[str, ...]:
    return ("diff-tree", "-r", base, head) if head else ("diff-index", base)


def diff(
    repository: Repository,
    base: str,
    head: str | None,
    patterns: Sequence[str],
    *,
    exact: bool = False,
) -> list[FileDiff]:
    """The matching files that differ between base and head, or the work tree if head is None.

    Only an `exact` diff sees white space.
    """
    patch = [option for option in PATCH if not (exact and option == "-w")]
    large = _too_large(repository, base, head, patterns)
    left_out = (f":(exclude,literal,top){file.name}" for file in large)
    arguments = (*_comparison(base, head), *patch, *RENAMES, "--", *patterns, *left_out)
    with git_output(repository.root, *arguments) as output:
        [files] = read_patches(output)
    files += large
    if head is None:
        for path in repository.work_files("--others", "--", *patterns):
            if content := repository.read_work_file(path):
                lines = list(BytesIO(content))
                files.append(FileDiff(path=path, hunks=[Hunk(0, 0, 0, len(lines), [], lines)]))
    return files


def _too_large(
    repository: Repository, base: str, head: str | None, patterns: Sequence[str]
) -> list[FileDiff]:
    """Found by their sizes alone: git would hold both versions in memory to compare them."""
    listed = repository.run(
        *_comparison(base, head), "--raw", "-z", "--no-renames", "--", *patterns
    )
    fields = listed.split(b"\0")
    entries = [entry.decode().split() for entry in fields[:-1:2]]
    sizes = iter(repository.sizes(blob for entry in entries for blob in entry[2:4]))
    large = []
    for (*_, status), name, *both in zip(entries, fields[1::2], sizes, sizes, strict=True):
        path = os.fsdecode(name)
        if head is None and status != "D":
            both.append((repository.root / path).lstat().st_size)
        if max(both) > MAX_FILE_BYTES:
            large.append(FileDiff(path, None if status == "D" else path, is_too_large=True))
    return large


def new_blobs(repository: Repository, base: str, head: str) -> dict[str, str]:
    """The part of the head's `Repository.tree` that is not in the base's."""
    fields = repository.run(*_comparison(base, head), "--raw", "-z", "--no-renames").split(b"\0")
    entries = zip(map(bytes.split, fields[:-1:2]), fields[1::2], strict=True)
    return {os.fsdecode(path): e[3].decode() for e, path in entries if e[1] in REGULAR_MODES}


def changed_paths(repository: Repository, base: str, head: str | None) -> list[str]:
    """Every path that is new or has new content, of whatever kind, without reading any blob."""
    options = ("--raw", "-z", "--no-renames", "--diff-filter=d", "--")
    fields = repository.run(*_comparison(base, head), *options).split(b"\0")
    paths = [os.fsdecode(path) for path in fields[1::2]]
    if head:
        return paths
    # diff-index lists files that were only touched; status compares their content.
    status = repository.run("status", "--porcelain", "-z", "--no-renames", "-uall").split(b"\0")
    dirty = [os.fsdecode(entry[3:]) for entry in status[:-1] if b"D" not in entry[:2]]
    return sorted({*dirty, *set(paths).intersection(changed_paths(repository, base, "HEAD"))})
