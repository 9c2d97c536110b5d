"""Real repositories, and pull requests made of their latest commits."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ml.git.commits import read_commits, with_diffs
from ml.paths import Purpose, purpose_of
from ml.syntax.languages import SOURCE_PATTERNS
from ml.training.corpus import open_clone

REPOSITORIES = {
    "Starlette": "encode/starlette",  # about 100 files
    "Django": "swe-bench/django__django",
    "Hibernate": "hibernate/hibernate-orm",  # about 20,000
    "JDT UI": "eclipse-jdt/eclipse.jdt.ui",  # about 15,000
    "yt-dlp": "yt-dlp/yt-dlp",
}
SIZES = ("Starlette", "Django", "Hibernate")
APP_SIZES = ("Starlette", "Django", "JDT UI")


@dataclass(frozen=True)
class Bench:
    clones: Path
    scratch: Path

    def repository(self, name):
        return open_clone(self.clones, REPOSITORIES[name])


class Pull(NamedTuple):
    parent: str
    sha: str
    title: str
    added: int  # lines, in source files
    files: int


def pulls(repository, about, count):
    """The latest runs of commits that add about so many lines, oldest first.

    Those of 300 lines are in about ten files.
    """
    shas = repository.run("rev-list", "--first-parent", "-n5000", "HEAD").decode().split()
    found, run, files = [], [], []
    for commit, changed in with_diffs(repository, read_commits(repository, shas), SOURCE_PATTERNS):
        run.append(commit)
        files += (file for file in changed if file.added)
        if (added := sum(file.added for file in files)) < 0.9 * about:
            continue
        has_product = any(purpose_of(file.name) is Purpose.PRODUCT for file in files)
        names = {file.name for file in files}
        fits = added <= 1.4 * about and (about != 300 or 7 <= len(names) <= 14)
        if fits and has_product and commit.parent:
            found.append(Pull(commit.parent, run[0].sha, run[0].title, added, len(names)))
        if len(found) == count:
            break
        run, files = [], []
    return found[::-1]


def reports(repository, count):
    """The latest commits' titles and bodies, to stand for issues."""
    log = repository.run("log", "--no-merges", f"-n{count}", "--format=%s%x00%b%x00", "HEAD")
    fields = log.decode(errors="replace").split("\0")
    return list(zip(map(str.strip, fields[:-1:2]), fields[1::2], strict=True))
