"""`locate` on 50,000 source files: `python -m benchmarks.large_tree path/to/repository`.

The tree holds copies of that repository's Python and Java files, each made distinct.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from itertools import cycle
from pathlib import Path

from ml.git.repository import Repository
from ml.syntax.languages import language_of
from tests.support.processes import RISKLINE, environment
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
            command = [*RISKLINE, "locate", "--repo", large, "--title", f"Parsing fails {when}"]
            started, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
            env = environment({"home": f"{folder}/home"})
            subprocess.run(command, env=env, capture_output=True, check=True)
            used = resource.getrusage(resource.RUSAGE_CHILDREN)
            print(
                f"{when}: {time.monotonic() - started:.1f} s,"
                f" {sum(used[:2]) - sum(before[:2]):.1f} s of processor time,"
                f" peak so far {used.ru_maxrss // 1024:,} MB"
            )

        commit(large, copies(source))
        locate("the first time")
        commit(large, [(b"new.py", b"def parse(): ...")], b"from refs/heads/main^0\n")
        locate("after one commit")


if __name__ == "__main__":
    main()
