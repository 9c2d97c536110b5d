"""A private Postgres and Redis on loopback, which may be crashed and started again."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import redis

from tests.support.processes import free_port, wait_for


def postgres_program(name):
    """Debian keeps them off the path."""
    return str(max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=name))


class _Server:
    """It runs within a `with` block."""

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    @contextmanager
    def down(self):
        self.crash()
        yield
        self.start()


class Postgres(_Server):
    def __init__(self):
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder, self._port = tempfile.TemporaryDirectory(), free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        if self._user:
            shutil.chown(self._folder.name, self._user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")

    def _run(self, program, *arguments):
        command = [postgres_program(program), "-D", "data", *arguments]
        where = {"cwd": self._folder.name, "user": self._user, "stdout": subprocess.DEVNULL}
        subprocess.run(command, check=True, **where)

    def start(self):
        self._run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k ''", "start")

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def __exit__(self, *_):
        with self._folder:
            self.crash()


class Redis(_Server):
    """It keeps nothing, so it starts again empty."""

    def __init__(self):
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(self._answers, "Redis")

    def _answers(self):
        with suppress(redis.ConnectionError), redis.from_url(self.url) as client:
            return client.ping()

    def crash(self):
        self._process.kill()
        self._process.wait()
