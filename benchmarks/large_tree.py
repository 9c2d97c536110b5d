"""`locate` on 50,000 source files: `python -m benchmarks.large_tree path/to/repository`.

The tree holds copies of that repository's Python and Java files, each made distinct.
"""

import argparse
import subprocess
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks.speed.measuring import timed
from ml.git.repository import Repository
from ml.syntax.languages import language_of
from tests.support.repos import run_git

FILES = 50_000


def commit(folder, files, parent=b""):
    command = [
        "git",
        "-C",
        folder,
        "-c",
        "pack.compression=1",
        "fast-import",
        "--quiet",
        "--depth=0",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as git:
        git.stdin.write(b"commit refs/heads/main\ncommitter T <t@example.com> 1 +0000\ndata 0\n")
        git.stdin.write(parent)
        for path, content in files:
            git.stdin.write(b"M 100644 inline %s\ndata %d\n%s\n" % (path, len(content), content))


def copies(source):
    tree = {path: blob for path, blob in source.tree("HEAD").items() if language_of(path)}
    files = cycle(zip(tree, source.blobs(tree.values()), strict=True))
    for number, (path, content) in zip(range(FILES), files, strict=False):
        yield f"copy{number // len(tree)}/{path}".encode(), b"%s\nmark_%d\n" % (content, number)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    source = Repository(parser.parse_args().repository)
    with tempfile.TemporaryDirectory() as folder:
        run_git(folder, "init", "--quiet", "--bare", "--initial-branch=main", "large")
        large = f"{folder}/large"

        def locate(when):
            run = timed(f"{folder}/home", "locate", "--repo", large, "--title", f"It fails {when}")
            print(f"{when}: {run}")

        commit(large, copies(source))
        locate("the first time")
        commit(large, [(b"new.py", b"def parse(): ...")], b"from refs/heads/main^0\n")
        locate("after one commit")


if __name__ == "__main__":
    main()
