import itertools
import os
import pty
import sys
from types import SimpleNamespace

import pytest

from cli import progress


def clock(monkeypatch, step):
    ticks = itertools.count(step=step)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(ticks)))


@pytest.mark.parametrize(("step", "said"), [(0, ""), (6, "Reading: 2 of 3\n")])
def test_a_log_gets_a_line_only_when_the_work_is_long(monkeypatch, capsys, step, said):
    clock(monkeypatch, step)

    assert list(progress.show_progress("abc", "Reading", 3)) == ["a", "b", "c"]
    assert tuple(capsys.readouterr()) == ("", said)


def test_a_terminal_gets_a_bar(monkeypatch):
    clock(monkeypatch, 1)
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with open(terminal, "w") as stderr, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stderr)
        list(progress.show_progress("abc", "Reading", 3))
        stderr.write("the end")
        stderr.flush()
        shown = b""
        while b"the end" not in shown:
            shown += os.read(screen, 65_536)
    os.close(screen)

    assert b"Reading" in shown
    assert b"3/3" in shown
