import json
import sys
from types import SimpleNamespace

import pytest

from cli.main import main


@pytest.fixture
def riskline(monkeypatch, capfd):
    """The command, through its real entry point. Any traceback fails the test."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["riskline", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capfd.readouterr()
        error = stop.value.code if isinstance(stop.value.code, str) else err * bool(stop.value.code)
        return SimpleNamespace(
            out=out, error=error, status=stop.value.code, json=lambda: json.loads(out)
        )

    return run
