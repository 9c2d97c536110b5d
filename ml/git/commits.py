"""Commits with their messages, each seen against its first parent."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ml.git.diffs import PATCH, RENAMES, FileDiff, read_patches
from ml.git.repository import Repository, git_output

_MERGE_SUBJECT = re.compile(r"Merge pull request (#\d+) ")
_EACH_COMMIT = ("diff-tree", "--stdin", "-r", "--root", "--always")


@dataclass(frozen=True, slots=True)
class Commit:
    sha: str
    parent: str  # empty for a root commit
    time: int  # the committer's, in seconds
    author: str
    title: str  # for a merged pull request, its title and number


def read_commits(repository: Repository, shas: Sequence[str]) -> list[Commit]:
    if not shas:
        return []
    layout = "--format=%H%x00%P%x00%ct%x00%ae%x00%s%x00%b%x00"
    arguments = ("rev-list", "--no-walk=unsorted", "--stdin", "--encoding=UTF-8", layout)
    with git_output(repository.root, *arguments, stdin="\n".join(shas).encode()) as output:
        fields = output.read().decode(errors="replace").split("\0")
    commits = []
    for start in range(0, len(fields) - 1, 6):
        header, parents, time, author, title, body = fields[start : start + 6]
        if (merge := _MERGE_SUBJECT.match(title)) and body.strip():
            title = f"{body.strip().splitlines()[0]} ({merge[1]})"
        sha, parent = header.split()[-1], parents.partition(" ")[0]
        commits.append(Commit(sha, parent, int(time or 0), author.lower(), title))
    return commits


def commits_up_to(repository: Repository, head: str) -> list[Commit]:
    """The whole first-parent history, oldest first."""
    return read_commits(repository, list(repository.ancestry(head))[::-1])


def _against_first_parents(commits: Sequence[Commit]) -> bytes:
    return "".join(f"{commit.sha} {commit.parent}".strip() + "\n" for commit in commits).encode()


def with_diffs(
    repository: Repository, commits: Sequence[Commit], patterns: Sequence[str]
) -> Iterator[tuple[Commit, list[FileDiff]]]:
    """Each commit and its changes to the matching files, streamed from one git process."""
    if not commits:
        return
    arguments = (*_EACH_COMMIT, *PATCH, *RENAMES, "--", *patterns)
    with git_output(repository.root, *arguments, stdin=_against_first_parents(commits)) as output:
        patches = islice(read_patches(output), 1, None)
        # If git dies, the last patch is cut short. Holding each back by one lets that failure
        # be raised before anyone has used it.
        pairs = zip(commits, patches, strict=False)
        held = next(pairs, None)
        for pair in pairs:
            assert held is not None
            yield held
            held = pair
    if held:
        yield held


def touched_paths(repository: Repository, commits: Sequence[Commit]) -> list[list[str]]:
    """For each commit, the paths that it changed."""
    arguments = (*_EACH_COMMIT, "--raw", "-z", "--no-renames")
    with git_output(repository.root, *arguments, stdin=_against_first_parents(commits)) as output:
        fields = iter(output.read().split(b"\0")[:-1])
    touched: list[list[str]] = []
    for field in fields:
        if field.startswith(b":"):
            touched[-1].append(os.fsdecode(next(fields)))
        else:
            touched.append([])
    return touched
