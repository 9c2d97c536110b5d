"""Bare mirrors of installed repositories. Nothing is checked out, so none of their code can run."""

import base64
import fcntl
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import structlog

from bot.errors import UnavailableError
from ml.errors import GitError
from ml.git.repository import Repository, git

_FETCH = (
    *("--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow"),
    *("--no-auto-gc", "--no-recurse-submodules"),
)
_NO_REF = "couldn't find remote ref"
_NETWORK = re.compile("unable to access|could not read Username|Authentication failed|RPC failed")


class MissingBranchError(UnavailableError):
    """The repository is empty, or a branch has just been renamed or deleted."""


@contextmanager
def _locked(folder: Path) -> Iterator[Path]:
    with (folder / "fetch.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # git's own locks fail where this one waits
        yield folder / "mirror.git"


def _git(mirror: Path, *arguments: str, **env: str) -> None:
    """Named outright: were the mirror damaged, git would use any repository above it."""
    git(mirror.parent, *arguments, env={"GIT_DIR": str(mirror), "LC_ALL": "C", **env})


def fetch_mirror(folder: Path, url: str, token: str, refs: Mapping[str, str]) -> Repository:
    """Fetch each remote ref under the local name given for it."""
    with _locked(folder) as mirror:
        if not mirror.exists():
            _git(mirror, "init", "--quiet", "--bare", "--template=")
        for stale in [*mirror.glob("*.lock"), *mirror.glob("refs/**/*.lock")]:
            stale.unlink(missing_ok=True)  # left by a fetch that was killed
        specs = [f"+{remote}:{local}" for local, remote in refs.items()]
        try:
            _git(mirror, "fetch", *_FETCH, "--", url, *specs, **_git_settings(url, token))
        except GitError as error:
            if _NO_REF in str(error):
                raise MissingBranchError(str(error)) from None
            if _NETWORK.search(str(error)):
                raise UnavailableError(str(error)) from None
            raise
    return Repository(mirror)


def pull_refs(number: int) -> tuple[str, str]:
    """The mirror's names for a pull request's base and head."""
    return f"refs/riskline/base/{number}", f"refs/riskline/head/{number}"


def forget_pull(folder: Path, number: int) -> None:
    """So that commits which were never merged can be collected."""
    with _locked(folder) as mirror:
        for ref in pull_refs(number) if mirror.exists() else ():
            _git(mirror, "update-ref", "-d", ref)


def compact(folder: Path) -> None:
    """Pack what many fetches have left, if there is enough of it."""
    with _locked(folder) as mirror:
        in_foreground = {"GIT_CONFIG_KEY_0": "gc.autoDetach", "GIT_CONFIG_VALUE_0": "false"}
        _git(mirror, "gc", "--auto", "--quiet", GIT_CONFIG_COUNT="1", **in_foreground)


def discard_if_damaged(folder: Path) -> None:
    """This reads every object, so it is for when git has failed. The next fetch starts anew."""
    with _locked(folder) as mirror:
        try:
            _git(mirror, "fsck", "--no-dangling", "--no-progress")
        except GitError as error:
            structlog.get_logger().warning("a mirror is damaged", error=str(error)[:300])
            shutil.rmtree(mirror, ignore_errors=True)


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
