"""The state of a forward pass over first-parent history: each line's origin, and its fate."""

import posixpath
import zlib
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from ml.arrays import integers
from ml.git.commits import Commit
from ml.git.diffs import FileDiff, Hunk
from ml.history.corrections import corrected_lines
from ml.history.fixes import YEAR, is_fix
from ml.history.words import WORD_SLOTS, slots_of
from ml.paths import Purpose, purpose_of

# A line's origin is the number of the hunk that wrote it, then its place in that hunk.
OFFSET_BITS = 24

COMMIT_COLUMNS = ("time", "author", "is_fix", "added", "blamed")
# A hunk inherits `edits` and `fixes` from the lines that it replaced. `earlier_fix` is the
# newest hunk by a fix in that line of descent, or -1.
HUNK_COLUMNS = ("commit", "edits", "fixes", "earlier_fix")

_WORDS_COUNTED_UP_TO = 400  # added lines in a commit
_CORRECTIONS_KEPT = 6  # of each fix


def _table(*columns: str, zeros: int = 0) -> dict[str, "array[int]"]:
    return {column: integers(zeros) for column in columns}


def author_key(author: str) -> int:
    return zlib.crc32(author.encode())


class Fix(NamedTuple):
    sha: str
    title: str
    time: int


@dataclass
class History:
    """Commits are numbered from 0, oldest first. Nothing later than `head` is known."""

    head: str = ""
    commits: dict[str, "array[int]"] = field(default_factory=lambda: _table(*COMMIT_COLUMNS))
    hunks: dict[str, "array[int]"] = field(default_factory=lambda: _table(*HUNK_COLUMNS))
    origins: dict[str, "array[int]"] = field(default_factory=dict)  # path: one for each line
    file_commits: dict[str, "array[int]"] = field(default_factory=dict)
    folder_commits: dict[str, "array[int]"] = field(default_factory=dict)
    fixes: dict[int, Fix] = field(default_factory=dict)  # by commit number
    # Each line that a fix changed, and that fix.
    blames: dict[str, "array[int]"] = field(default_factory=lambda: _table("origin", "commit"))
    # For each word, how many commits wrote it, and how many fixes changed a line that held it.
    words: dict[str, "array[int]"] = field(
        default_factory=lambda: _table("written", "mended", zeros=WORD_SLOTS)
    )
    # Lines that fixes corrected. Each has its text, before and after, from `start` on.
    corrections: dict[str, "array[int]"] = field(default_factory=lambda: _table("commit", "start"))
    correction_words: dict[str, "array[int]"] = field(
        default_factory=lambda: _table("slot", "correction")
    )
    correction_text: bytearray = field(default_factory=bytearray)

    def __len__(self) -> int:
        return len(self.commits["time"])

    def apply(self, commit: Commit, files: Sequence[FileDiff]) -> None:
        """Move on by one commit, whose first parent is `head`."""
        number = len(self)
        fix = is_fix(commit.title, files)
        row = (commit.time, author_key(commit.author), fix, sum(file.added for file in files), 0)
        for column, value in zip(COMMIT_COLUMNS, row, strict=True):
            self.commits[column].append(value)
        if fix:
            self.fixes[number] = Fix(commit.sha, commit.title, commit.time)

        # Take every old file out first: one commit may rename a to b and c to a.
        before = [
            (
                self.origins.pop(file.old_path or "", integers()),
                self.file_commits.pop(file.old_path or "", integers()),
            )
            for file in files
        ]
        for file, (old, touches) in zip(files, before, strict=True):
            if file.path is None:
                continue
            self.origins[file.path] = self._rewrite(old, file.hunks, number)
            if file.hunks:
                touches.append(number)
            self.file_commits[file.path] = touches
        for folder in {posixpath.dirname(file.name) for file in files if file.hunks}:
            self.folder_commits.setdefault(folder, integers()).append(number)
        product = [h for f in files if purpose_of(f.name) is Purpose.PRODUCT for h in f.hunks]
        if sum(len(hunk.inserted) for hunk in product) <= _WORDS_COUNTED_UP_TO:
            self._count_words("written", [line for hunk in product for line in hunk.inserted])
        if fix:
            self._count_words("mended", [line for hunk in product for line in hunk.removed])
            self._record_corrections(product, number)
        self.head = commit.sha

    def _count_words(self, column: str, lines: list[bytes]) -> None:
        counts = self.words[column]
        for slot in slots_of(b"".join(lines)):
            counts[slot] += 1

    def _record_corrections(self, hunks: Sequence[Hunk], commit: int) -> None:
        pairs = dict.fromkeys(pair for hunk in hunks for pair in corrected_lines(hunk))
        for before, after in islice(pairs, _CORRECTIONS_KEPT):
            slots = sorted(slots_of(before))
            self.correction_words["slot"].extend(slots)
            self.correction_words["correction"].extend(
                [len(self.corrections["start"])] * len(slots)
            )
            self.corrections["commit"].append(commit)
            self.corrections["start"].append(len(self.correction_text))
            self.correction_text += b"%s\n%s\n" % (before, after)

    def correction(self, number: int) -> tuple[Fix, bytes, bytes]:
        """A fix, and a line as it was before and after."""
        start = self.corrections["start"][number]
        before, after, _ = bytes(self.correction_text[start : start + 1000]).split(b"\n", 2)
        return self.fixes[self.corrections["commit"][number]], before, after

    def _rewrite(self, old: "array[int]", hunks: Sequence[Hunk], commit: int) -> "array[int]":
        new, kept_from = integers(), 0
        for hunk in hunks:
            new.extend(old[kept_from : hunk.old_start])
            replaced = old[hunk.old_start : hunk.old_end]
            first = self._record_hunk(replaced, commit) << OFFSET_BITS
            new.extend(range(first, first + hunk.new_end - hunk.new_start))
            kept_from = hunk.old_end
            if commit in self.fixes:
                self._blame(replaced, commit)
        new.extend(old[kept_from:])
        return new

    def _record_hunk(self, replaced: "array[int]", commit: int) -> int:
        hunks = self.hunks
        edits, fixes, earlier_fix = 0, 0, -1
        for parent in {origin >> OFFSET_BITS for origin in replaced}:
            edits = max(edits, hunks["edits"][parent] + 1)
            fixes = max(fixes, hunks["fixes"][parent])
            earlier_fix = max(earlier_fix, self._newest_fix(parent))
        row = (commit, edits, fixes + (commit in self.fixes), earlier_fix)
        for column, value in zip(HUNK_COLUMNS, row, strict=True):
            hunks[column].append(value)
        return len(hunks["commit"]) - 1

    def _newest_fix(self, hunk: int) -> int:
        return hunk if self.hunks["commit"][hunk] in self.fixes else self.hunks["earlier_fix"][hunk]

    def _blame(self, replaced: "array[int]", commit: int) -> None:
        times, written_by = self.commits["time"], self.hunks["commit"]
        for origin in replaced:
            self.blames["origin"].append(origin)
            self.blames["commit"].append(commit)
            age = times[commit] - times[written_by[origin >> OFFSET_BITS]]
            self.commits["blamed"][commit] += age <= YEAR

    def fix_that_wrote(self, path: str, line: int) -> Fix | None:
        origins = self.origins.get(path, integers())[line : line + 1]
        return self.fixes.get(self.hunks["commit"][origins[0] >> OFFSET_BITS]) if origins else None

    def fixes_to_lines(self, path: str, start: int, end: int) -> list[Fix]:
        """The fixes that wrote `lines[start:end]` of a file or their forerunners, newest first."""
        hunks = {origin >> OFFSET_BITS for origin in self.origins.get(path, integers())[start:end]}
        commits = {commit for hunk in hunks for commit in self._fixes_behind(hunk)}
        return [self.fixes[commit] for commit in sorted(commits, reverse=True)]

    def _fixes_behind(self, hunk: int) -> Iterator[int]:
        hunk = self._newest_fix(hunk)
        while hunk >= 0:
            yield self.hunks["commit"][hunk]
            hunk = self.hunks["earlier_fix"][hunk]

    def fixes_to_file(self, path: str) -> list[Fix]:
        commits = reversed(self.file_commits.get(path, integers()))
        return [self.fixes[commit] for commit in commits if commit in self.fixes]
