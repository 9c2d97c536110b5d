"""The credentials that set-up stores: a folder with one file for each, named as the setting."""

import os
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from bot.errors import SettingsError

FOLDER = "credentials"  # in the home


def store_credentials(home: Path, values: Mapping[str, str]) -> None:
    """All or none, for the owner alone, and never over those that are there."""
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        draft = Path(scratch, FOLDER)
        draft.mkdir(mode=0o700)
        for name, value in values.items():
            with open(draft / name, "x", opener=partial(os.open, mode=0o600)) as file:
                print(value, end="", file=file, flush=True)
                os.fsync(file.fileno())  # GitHub shows the key only once
        draft.rename(home / FOLDER)


def read_credential(home: Path, name: str) -> str:
    try:
        return (home / FOLDER / name).read_text().strip()
    except (OSError, UnicodeDecodeError) as error:
        raise SettingsError(f"cannot read the credentials that set-up stored: {error}") from None
