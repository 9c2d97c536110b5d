"""What some tests need from outside. Without it they are skipped, except in CI."""

import os
import shutil

import pytest


def _lack(what):
    if os.environ.get("RISKLINE_TEST_REQUIRE_SERVICES"):
        pytest.fail(f"needs {what}, and this run may not skip")
    pytest.skip(f"needs {what}: see CONTRIBUTING.md")


def variable(name):
    return os.environ.get(name) or _lack(name)


def program(name):
    return shutil.which(name) or _lack(f"{name} on the PATH")
