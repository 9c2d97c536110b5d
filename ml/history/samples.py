"""Random changes and one-line fixes from a history, to train and to measure the slip head."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ml.git.commits import Commit, with_diffs
from ml.git.diffs import FileDiff
from ml.git.repository import Repository
from ml.history.fixes import is_fix, sounds_like_fix
from ml.history.words import tokens_of
from ml.paths import Purpose, purpose_of
from ml.syntax.languages import SOURCE_PATTERNS
from ml.syntax.source import Source, read_source

CHANGE_SIZES = range(10, 201)  # added lines of product code


class Mended(NamedTuple):
    before: Source
    after: Source
    old_line: int  # from 0
    line: int

    @property
    def changes_code(self) -> bool:
        """Not merely a comment."""
        if not (self.before.is_code(self.old_line) and self.after.is_code(self.line)):
            return False
        return self.before.lines[self.old_line].split() != self.after.lines[self.line].split()


def added_code(file: FileDiff, source: Source) -> list[int]:
    lines = (line for hunk in file.hunks for line in range(hunk.new_start, hunk.new_end))
    return list(filter(source.is_code, lines))


def _product(files: Sequence[FileDiff]) -> list[FileDiff]:
    return [file for file in files if file.hunks and purpose_of(file.name) is Purpose.PRODUCT]


def _shuffled(commits: Sequence[Commit], chance: random.Random) -> list[Commit]:
    return chance.sample(commits, len(commits))


def sized_changes(
    repository: Repository, commits: Sequence[Commit], chance: random.Random
) -> Iterator[tuple[Commit, list[tuple[FileDiff, Source]]]]:
    """The commits of a middling size, in a random order, each with its product files."""
    for commit, files in with_diffs(repository, _shuffled(commits, chance), SOURCE_PATTERNS):
        grown = [file for file in _product(files) if file.added]
        if CHANGE_SIZES.start <= sum(file.added for file in grown) < 3 * CHANGE_SIZES.stop:
            pairs = zip(grown, repository.blobs(file.blob for file in grown), strict=True)
            read = [(f, source) for f, content in pairs if (source := read_source(f.name, content))]
            if sum(len(added_code(*pair)) for pair in read) in CHANGE_SIZES:
                yield commit, read


def mended_lines(
    repository: Repository,
    commits: Sequence[Commit],
    most_fixes: int,
    chance: random.Random,
    most_tokens: int | None = None,
) -> Iterator[Mended]:
    """Fixes that changed one line of product code; or, with `most_tokens`, any line so slightly."""
    titled = _shuffled([commit for commit in commits if sounds_like_fix(commit.title)], chance)
    for commit, files in with_diffs(repository, titled[:most_fixes], SOURCE_PATTERNS):
        hunks = [(file, hunk) for file in _product(files) for hunk in file.hunks]
        if not is_fix(commit.title, files) or len(hunks) > (4 if most_tokens else 1):
            continue
        for file, hunk in hunks:
            if len(hunk.removed) != 1 or len(hunk.inserted) != 1:
                continue
            old, new = (Counter(tokens_of(lines[0])) for lines in (hunk.removed, hunk.inserted))
            if most_tokens and (old - new).total() + (new - old).total() > most_tokens:
                continue
            before, after = (
                read_source(file.name, c) for c in repository.blobs([file.old_blob, file.blob])
            )
            if before and after:
                mended = Mended(before, after, hunk.old_start, hunk.new_start)
                if mended.changes_code:
                    yield mended
