"""A repository on disk, bare or not. Nothing here writes to it."""

import os
import subprocess
import tempfile
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ml.errors import GitError
from ml.paths import MAX_FILE_BYTES

REGULAR_MODES = (b"100644", b"100755")

# Hooks and shells set these, and each would change which repository is read, or how.
_OVERRIDES = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_DIFF_OPTS",
    "GIT_GLOB_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
}
_SETTINGS = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_TERMINAL_PROMPT": "0"}


@contextmanager
def git_output(
    folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> Iterator[IO[bytes]]:
    """Run git and give its output as a stream, which the caller reads to the end."""
    inherited = {key: value for key, value in os.environ.items() if key not in _OVERRIDES}
    # Files, not pipes: git could fill either while we are blocked on its output.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as complaints:
        given.write(stdin)
        given.seek(0)
        with subprocess.Popen(
            ["git", "-C", str(folder), *arguments],
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=complaints,
            env={**inherited, **_SETTINGS, **(env or {})},
        ) as process:
            assert process.stdout is not None
            try:
                yield process.stdout
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            complaints.seek(0)
            said = complaints.read().decode(errors="replace").strip().removeprefix("fatal: ")
            raise GitError(f"git {arguments[0]} failed: {said or process.returncode}")


def git(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> bytes:
    with git_output(folder, *arguments, env=env) as output:
        return output.read()


class Repository:
    def __init__(self, folder: Path) -> None:
        try:
            answer = git(
                folder,
                "rev-parse",
                "--is-inside-work-tree",
                "--is-shallow-repository",
                "--absolute-git-dir",
                env={"LC_ALL": "C"},
            )
        except GitError as error:
            if "not a git repository" in str(error) or not folder.is_dir():
                raise GitError(f"{folder} is not a git repository") from None
            raise
        inside, shallow, git_dir = os.fsdecode(answer).removesuffix("\n").split("\n", 2)
        self.git_dir = Path(git_dir)
        self.is_shallow = shallow == "true"
        self.work_tree: Path | None = None
        if inside == "true":
            self.work_tree = Path(os.fsdecode(git(folder, "rev-parse", "--show-toplevel")[:-1]))
        self.root = self.work_tree or self.git_dir

    def run(self, *arguments: str) -> bytes:
        return git(self.root, *arguments)

    def find(self, revision: str) -> str | None:
        """The commit that a revision names, if there is one."""
        try:
            found = self.run("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        except GitError:
            return None
        return found.decode().strip()

    def resolve(self, revision: str) -> str:
        if commit := self.find(revision):
            return commit
        if revision == "HEAD":
            raise GitError(f"{self.root} has no commits on its current branch")
        raise GitError(f"unknown revision {revision!r}{self._shallow_hint()}")

    def merge_base(self, one: str, other: str) -> str:
        try:
            return self.run("merge-base", one, other).decode().strip()
        except GitError:
            raise GitError(
                f"{one[:10]} and {other[:10]} have no common history{self._shallow_hint()}"
            ) from None

    def parent(self, commit: str) -> str | None:
        """The first parent, or None for a root commit."""
        header = self.run("cat-file", "commit", commit).split(b"\n", 2)[1]
        if not header.startswith(b"parent "):
            return None
        if parent := self.find(header.split()[1].decode()):
            return parent
        raise GitError(f"the parent of {commit[:10]} is missing{self._shallow_hint()}")

    def user(self) -> str:
        return (
            self.run("config", "--default=", "user.email").decode(errors="replace").strip().lower()
        )

    def empty_tree(self) -> str:
        return self.run("hash-object", "-t", "tree", "--stdin").decode().strip()

    def ancestry(self, commit: str) -> Generator[str, None, None]:
        """The commit and its first parents, newest first, read only as far as they are used."""
        with git_output(self.root, "rev-list", "--first-parent", commit, "--") as output:
            for line in output:
                yield line.decode().strip()

    def tree(self, commit: str) -> dict[str, str]:
        """Each regular file's path and blob id."""
        blobs = {}
        for entry in self.run("ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
            header, path = entry.split(b"\t", 1)
            if header.startswith(REGULAR_MODES):
                blobs[os.fsdecode(path)] = header[12:].decode()
        return blobs

    def sizes(self, ids: Iterable[str]) -> list[int]:
        """In bytes, without reading the blobs; 0 for one that is absent."""
        wanted = "".join(f"{blob}\n" for blob in ids).encode()
        check = "--batch-check=%(objectsize)"
        with git_output(self.root, "cat-file", check, "--buffer", stdin=wanted) as output:
            return [int(line) if line.strip().isdigit() else 0 for line in output]

    def blobs(self, ids: Iterable[str], *, whole: bool = False) -> Iterator[bytes | None]:
        """Each blob's content in turn, from one git process; None for one that is absent.

        Of a file past the size limit, only enough is kept to tell that it is, unless `whole`.
        """
        wanted = "".join(f"{blob}\n" for blob in ids).encode()
        if not wanted:
            return
        with git_output(self.root, "cat-file", "--batch", "--buffer", stdin=wanted) as output:
            while header := output.readline():
                if header.endswith(b" missing\n"):
                    yield None
                    continue
                size = int(header.split()[2])
                content = output.read(size if whole else min(size, MAX_FILE_BYTES + 1))
                for left in range(size + 1 - len(content), 0, -MAX_FILE_BYTES):
                    output.read(min(left, MAX_FILE_BYTES))
                yield content

    def work_files(self, *which: str) -> list[str]:
        """Paths from `git ls-files`, less those that git ignores."""
        listed = self.run("ls-files", "-z", "--exclude-standard", *which).split(b"\0")[:-1]
        return [os.fsdecode(path) for path in dict.fromkeys(listed)]

    def read_work_file(self, path: str) -> bytes | None:
        file = self.root / path
        if not file.is_file() or file.is_symlink():
            return None
        with file.open("rb") as stream:
            return stream.read(MAX_FILE_BYTES + 1)

    def _shallow_hint(self) -> str:
        return " (this clone is shallow: run `git fetch --unshallow`)" if self.is_shallow else ""
