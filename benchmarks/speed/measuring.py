"""Time and memory of whole processes, and how figures are printed. Linux only."""

import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.support.processes import RISKLINE, environment, family


class Run(NamedTuple):
    seconds: float
    megabytes: int
    output: bytes

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,} MB"


def report(what, figure):
    print(f"  {what:<70} {figure}", flush=True)


def spread(seconds):
    median, p95 = np.quantile(seconds, [0.5, 0.95])
    return f"median {median:.2f} s, p95 {p95:.2f} s, of {len(seconds)}"


def _megabytes(pid, file, field):
    """For a process and each of its descendants.

    Between vfork and exec, a child reports its parent's memory. So equal figures count once.
    """
    kilobytes = set()
    for member in family(pid):
        with suppress(OSError, IndexError):  # it has just ended
            text = Path(f"/proc/{member}/{file}").read_text()
            kilobytes.add(int(text.partition(field)[2].split()[0]))
    return [size // 1024 for size in kilobytes]


def peaks(pid):
    """The most that each has had resident."""
    return _megabytes(pid, "status", "VmHWM:")


@contextmanager
def watching(pid):
    """Gives a list, which fills with what they hold together, a shared page counting once."""
    ended, samples = threading.Event(), []

    def watch():
        while not ended.wait(0.5):
            samples.append(sum(_megabytes(pid, "smaps_rollup", "Pss:")))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        ended.set()


def timed(home, *arguments):
    """Memory is the sum over its processes and git's, so pages that they share count in each."""
    ended, most = threading.Event(), 0

    def watch():
        nonlocal most
        while not ended.wait(min(0.02 + (time.monotonic() - started) / 20, 0.2)):
            most = max(most, sum(peaks(process.pid)))

    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        command, started = [*RISKLINE, *map(str, arguments)], time.monotonic()
        env = environment({"home": home})
        process = subprocess.Popen(command, env=env, stdout=output, stderr=errors)
        threading.Thread(target=watch, daemon=True).start()
        process.wait()
        seconds = time.monotonic() - started
        ended.set()
        output.seek(0)
        errors.seek(0)
        assert not process.returncode, errors.read().decode()
        return Run(seconds, most, output.read())


def median_run(count, home, *arguments):
    return sorted(timed(home, *arguments) for _ in range(count))[count // 2]
