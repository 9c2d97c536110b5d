"""How many cores there are to use, and holding the numerical libraries to that."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

# Between garbage collections. Python's own 700 makes importing and parsing slow.
YOUNG_OBJECTS = 200_000

_MOST_HELPERS = 8
_QUOTA = Path("/sys/fs/cgroup/cpu.max")  # a container's limit: "max 100000", or "150000 100000"


def cores() -> int:
    """Those that this process may use, which in a container can be few of the machine's."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        allowed, period = map(int, _QUOTA.read_text().split())
        count = min(count, math.ceil(allowed / period))
    return count


def helpers() -> int:
    """How many processes a command forks to read code. Each takes some 200 MB."""
    return min(cores(), _MOST_HELPERS) if cores() > 1 else 0


def limit_threads(count: int) -> None:
    """For torch and the tokeniser, which read this when first used. An operator's choice holds."""
    for library in ("OMP", "RAYON"):
        os.environ.setdefault(f"{library}_NUM_THREADS", str(max(count, 1)))
