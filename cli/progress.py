"""Progress on standard error: a bar in a terminal, and now and then a line in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")

_QUIET_SECONDS = 0.5  # work that ends sooner shows nothing
_LOG_SECONDS = 10


def show_progress(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, in_terminal = bar.add_task(label, total=total), sys.stderr.isatty()
    due = time.monotonic() + (_QUIET_SECONDS if in_terminal else _LOG_SECONDS)
    try:
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() < due:
                continue
            if in_terminal:
                bar.start()
                bar.update(task, completed=done)
            else:
                print(f"{label}: {done:,} of {total:,}", file=sys.stderr, flush=True)
            due = time.monotonic() + (0.1 if in_terminal else _LOG_SECONDS)
    finally:
        if bar.live.is_started:
            bar.stop()
