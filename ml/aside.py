"""A model in a process of its own, so that a command works on while torch is imported."""

import multiprocessing
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from operator import attrgetter
from pkgutil import resolve_name
from typing import Any

from ml.cores import limit_threads
from ml.errors import AnalysisError
from ml.processes import KILLED, can_fork, follow_parent


class Aside:
    """It lasts for a `with` block. Where no fork is possible, the model stays in this process."""

    def __init__(self, threads: int = 1) -> None:
        self._threads, self._host = threads, _Host()
        self._server: Connection | None = None

    def __enter__(self) -> "Aside":
        if can_fork():
            self._server, theirs = multiprocessing.Pipe()
            forking = multiprocessing.get_context("fork")
            self._process = forking.Process(target=self._serve, args=(theirs,))
            self._process.start()
            theirs.close()
        return self

    def __exit__(self, *_: object) -> None:
        if self._server:
            self._process.kill()
            self._process.join()
            self._server.close()

    def hold(self, maker: str, *arguments: object) -> None:
        """Name the model's maker, as module:name, and its arguments. This does not wait."""
        self._host = _Host(maker, *arguments)
        if self._server:
            with suppress(ConnectionError):  # the next question will tell
                self._server.send(self._host)

    def wait(self) -> None:
        """Until the model has loaded."""
        self.ask("")

    def ask(self, method: str, *arguments: object) -> Any:
        if not self._server:
            return self._host.answer(method, arguments)
        try:
            self._server.send((method, arguments))
            answer = self._server.recv()
        except (EOFError, ConnectionError):
            raise AnalysisError(KILLED) from None
        if isinstance(answer, AnalysisError | OSError):
            raise answer
        return answer

    def _serve(self, caller: Connection) -> None:
        follow_parent()
        limit_threads(self._threads)
        import_module("torch")
        host: _Host = caller.recv()
        with suppress(AnalysisError):  # each question raises it again
            host.answer("", ())
        while True:
            method, arguments = caller.recv()
            try:
                answer = host.answer(method, arguments)
            except (AnalysisError, OSError) as error:
                answer = error
            caller.send(answer)


class _Host:
    def __init__(self, maker: str = "", *arguments: object) -> None:
        self._maker, self._arguments, self._model = maker, arguments, None

    def answer(self, method: str, arguments: tuple[object, ...]) -> Any:
        """With no method, it only loads."""
        if self._model is None:
            self._model = resolve_name(self._maker)(*self._arguments)
        return attrgetter(method)(self._model)(*arguments) if method else None
