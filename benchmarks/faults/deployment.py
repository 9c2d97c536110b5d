"""Riskline's processes, which can be killed and which come back as under a supervisor."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.processes import RISKLINE, environment, family, free_port


def _is_in_a_fast_job(pid):
    """Such a process holds the lock on a repository's folder, and has not been made nice."""
    with suppress(OSError):
        files = [os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()]
        is_fast = os.getpriority(os.PRIO_PROCESS, pid) == os.getpriority(os.PRIO_PROCESS, 0)
        return is_fast and any("/locks/" in file for file in files)


def _kill(pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Deployment:
    """With a broker, a receiver and two workers, each in a home of its own. Else `serve` alone."""

    def __init__(self, settings, folder):
        port = free_port()
        self.url, self.log = f"http://127.0.0.1:{port}", folder / "log"
        self._settings, self._folder, self._processes = settings, folder, {}
        self._commands = {"receiver": ("serve", "--port", str(port))}
        if "broker_url" in settings:
            self._commands |= {"worker1": ("worker",), "worker2": ("worker",)}

    def __enter__(self):
        self.revive()
        return self

    def __exit__(self, *_):
        for name, process in self._processes.items():
            self.kill(name)
            process.wait()

    def revive(self):
        for name, command in self._commands.items():
            if name not in self._processes or self._processes[name].poll() is not None:
                env = environment({**self._settings, "home": self._folder / name})
                with self.log.open("ab") as log:
                    self._processes[name] = subprocess.Popen(
                        [*RISKLINE, *command],
                        env=env | {"TMPDIR": str(self._folder)},
                        stdout=log,
                        stderr=log,
                    )

    def is_listening(self):
        self.revive()
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz").is_success

    def kill(self, name):
        if self._processes[name].poll() is None:
            _kill(family(self._processes[name].pid))

    def kill_in_mid_job(self, rng, *, whole):
        """One process, as when memory runs out, or a whole worker, as when its machine is lost."""
        processes = self._processes.items()
        busy = [(n, pid) for n, p in processes for pid in family(p.pid) if _is_in_a_fast_job(pid)]
        if busy:
            name, pid = rng.choice(busy)
            self.kill(name) if whole else _kill([pid])
