"""Bare mirrors of installed repositories. Nothing is checked out, so none of their code can run."""

import base64
import fcntl
from collections.abc import Mapping
from pathlib import Path

from bot.errors import UnavailableError
from ml.errors import GitError
from ml.git.repository import Repository, git


def fetch_mirror(folder: Path, url: str, token: str, refs: Mapping[str, str]) -> Repository:
    """Fetch each remote ref under the local name given for it."""
    mirror = folder / "mirror.git"
    with (folder / "fetch.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # git's own locks fail where this one waits
        if not (mirror / "objects").is_dir():
            git(folder, "init", "--quiet", "--bare", "--template=", mirror.name)
        for stale in mirror.glob("refs/**/*.lock"):  # left by a fetch that was killed
            stale.unlink(missing_ok=True)
        specs = [f"+{remote}:{local}" for local, remote in refs.items()]
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow")
        try:
            git(mirror, "fetch", *options, "--", url, *specs, env=_git_settings(url, token))
        except GitError as error:
            raise UnavailableError(str(error)) from None
    return Repository(mirror)


def _git_settings(url: str, token: str) -> dict[str, str]:
    """In the environment of one process, so that the token reaches neither disk nor argv."""
    credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    settings = {
        f"http.{url}.extraHeader": f"Authorization: Basic {credentials}",
        "credential.helper": "",  # never the operator's own credentials
        "http.followRedirects": "false",
        "http.lowSpeedLimit": "1",  # bytes a second; with the next, this ends a hung fetch
        "http.lowSpeedTime": "120",
    }
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env
