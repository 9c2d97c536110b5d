"""How a review's processor time and memory grow, at a usual size and at ten times that.

Run it as `python -m benchmarks.growth`.
"""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

from tests.support.repos import Repo
from tests.support.slips import PYTHON

# What grows, its usual size, and the files of a change of any size.
CASES = {
    "files in a change": (30, lambda n: {f"m{i}.py": PYTHON for i in range(n)}),
    "lines in a file": (1000, lambda n: {"a.py": PYTHON * (n // PYTHON.count("\n"))}),
    "statements in a function": (
        400,
        lambda n: {
            "a.py": "def f(xs):\n"
            + "".join(f"    if xs:\n        v{i % 9} = xs.pop(v{i % 7})\n" for i in range(n // 2))
        },
    ),
    "bytes in a line": (
        9000,
        lambda n: {f"m{i}.py": f"x = [{'g(y), ' * (n // 6)}]\n" for i in range(3)},
    ),
    "comment lines in a row": (
        2000,
        lambda n: {"a.py": "def f(x):\n    x += 1\n" + "    # x = 2\n" * n + "    return x\n"},
    ),
    "levels of nesting": (
        5,
        lambda n: {
            "a.py": (
                "def f(x):\n"
                + "".join(f"{' ' * d}if x:\n" for d in range(1, n))
                + f"{' ' * n}x()\n"
            )
            * 20
        },
    ),
}


def measure(files):
    """Seconds, and megabytes beyond what a one-line review takes."""
    from ml.git.repository import Repository
    from ml.lines.reviewer import Reviewer
    from ml.lines.scorer import LineScorer

    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder, "repo"))
        first, second = (repo.commit("Start", {"start.py": f"x = {n}\n"}) for n in range(2))
        head = repo.commit("Grow", files)
        reviewer = Reviewer(Repository(repo.path), LineScorer(), Path(folder, "cache"))
        reviewer.review(first, second)
        start, memory = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        result = reviewer.review(second, head)
        assert result.lines_scored
        assert not result.skipped
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return time.process_time() - start, (peak - memory) / 1024


if __name__ == "__main__":
    import torch  # noqa: F401  (once, for all the forks)

    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for name, (usual, files) in CASES.items():
            for size in (usual, 10 * usual):
                seconds, megabytes = pool.apply(measure, [files(size)])
                print(f"{size:>7,} {name:26} {seconds:6.2f} s {megabytes:5.0f} MB", flush=True)
