"""Carries out the Dockerfile without a container engine, and then uses what it built. Needs root.

A minimal Debian with Python stands in for the base image, and bubblewrap for the engine. pip takes
its files from a folder that is filled first, so both workers get this machine's build of torch.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from dockerfile_parse import DockerfileParser

SOURCE = Path(__file__).resolve().parents[1]
# What a build borrows from the machine, to reach apt's mirror and the model hub.
NETWORK_FILES = ("/etc/hosts", "/etc/resolv.conf", "/etc/ssl/certs/ca-certificates.crt")
NETWORK_VARIABLES = ("HF_HUB_", "SSL_CERT_FILE", "http_proxy", "https_proxy", "no_proxy")


@dataclass
class Stage:
    root: Path
    env: dict[str, str] = field(default_factory=lambda: {"PATH": "/usr/bin:/usr/sbin"})
    workdir: str = "/"
    user: str = "0:0"
    entrypoint: list[str] = field(default_factory=list)

    def path(self, inside: str) -> Path:
        return self.root / inside.lstrip("/")

    def branch(self, root: Path) -> "Stage":
        """Hard links will do, since package managers replace files and do not rewrite them."""
        run("cp", "--archive", "--link", self.root, root)
        return replace(self, root=root, env=dict(self.env))

    def build(self, command: str, wheels: Path, *mounts: str | Path) -> None:
        network = [word for file in NETWORK_FILES for word in ("--ro-bind", file, file)]
        env = {k: v for k, v in os.environ.items() if k.startswith(NETWORK_VARIABLES)}
        env |= {"HOME": "/root", "PIP_FIND_LINKS": "/mnt", "PIP_NO_INDEX": "1", "PIP_QUIET": "1"}
        env |= {"DEBIAN_FRONTEND": "noninteractive"}
        options = ("--bind", self.root, "/", "--ro-bind", wheels, "/mnt", *network, *mounts)
        self._enter(options, env, "sh", "-c", f"({command}) >/dev/null")

    def use(self, *command: str) -> None:
        """As the chart runs it: its own user, a read-only root, and no network but loopback."""
        home, (user, group) = self.env["RISKLINE_HOME"], self.user.split(":")
        options = [
            "--ro-bind",
            self.root,
            "/",
            "--unshare-net",
            "--ro-bind",
            SOURCE / ".ci",
            "/mnt",
        ]
        for folder in ("/tmp", home):
            options += ["--perms", "1777", "--tmpfs", folder]
        become = ("setpriv", "--reuid", user, "--regid", group, "--clear-groups", "--no-new-privs")
        self._enter(options, {"HOME": home}, *become, *command)

    def _enter(self, options, env, *command):
        devices = ("--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm")
        alone = ("--unshare-pid", "--die-with-parent", "--chdir", self.workdir)
        run(shutil.which("bwrap"), *options, *devices, *alone, *command, env=env | self.env)


def run(*command, **options):
    subprocess.run(command, check=True, **options)


def context_in(folder: Path) -> Path:
    """What .dockerignore lets through: it names each thing, after a line that excludes all."""
    folder.mkdir()
    lines = (SOURCE / ".dockerignore").read_text().splitlines()
    run("cp", "--archive", *(SOURCE / line[1:] for line in lines if line.startswith("!")), folder)
    return folder


def build(scratch: Path, wheels: Path) -> dict[str, Stage]:
    debian, context = Stage(scratch / "debian"), context_in(scratch / "context")
    python = "--include=ca-certificates,python3-venv,python-is-python3"
    run("mmdebstrap", "--quiet", "--variant=apt", python, "bookworm", debian.root)
    stages: dict[str, Stage] = {}
    for step in DockerfileParser(str(SOURCE)).structure:
        value, started = step["value"], time.monotonic()
        match step["instruction"]:
            case "FROM":
                parent, _, name = value.split()
                stage = stages[name] = stages.get(parent, debian).branch(scratch / name)
            case "ENV":
                for pair in shlex.split(value.replace("$PATH", stage.env["PATH"])):
                    stage.env.update([pair.split("=", 1)])
            case "WORKDIR":
                stage.workdir = value
                stage.path(value).mkdir(exist_ok=True)
            case "COPY":
                *sources, target = value.split()
                origin = context
                if sources[0].startswith("--from="):
                    origin = stages[sources.pop(0).removeprefix("--from=")].root
                stage.path(target).mkdir(parents=True, exist_ok=True)
                for source in (origin / source.lstrip("/") for source in sources):
                    contents = f"{source}/." if source.is_dir() else source
                    run("cp", "--archive", "--remove-destination", contents, stage.path(target))
            case "RUN":
                stage.build(value, wheels)
                print(f"{name}: {value[:60]} ({time.monotonic() - started:.0f} s)", flush=True)
            case "USER":
                stage.user = value
            case "ENTRYPOINT":
                stage.entrypoint = json.loads(value)
            case other:
                assert other in ("CMD", "COMMENT", "EXPOSE"), f"{other} is not carried out here"
    return stages


def main(scratch: Path) -> None:
    wheels = scratch / "wheels"
    wanted = ("-r", "requirements/receiver.txt", "-r", "requirements/models.txt", "setuptools")
    wanted += ("async-timeout",)  # which redis needs on Debian's Python 3.11.2
    download = ("-m", "pip", "download", "-qq", "--dest", wheels, "-c", "constraints.txt")
    run(sys.executable, *download, *wanted, cwd=SOURCE)
    stages = build(scratch, wheels)

    from_git = stages["from a git URL"] = stages["worker"].branch(scratch / "from-git")
    run("git", "clone", "--quiet", "--bare", SOURCE, scratch / "riskline.git")
    reinstall = "pip uninstall --yes riskline && pip install git+file:///srv"
    from_git.build(reinstall, wheels, "--ro-bind", scratch / "riskline.git", "/srv")

    roles = {"receiver": "receiver", "worker": "worker", "from a git URL": "worker"}
    for name, role in (roles | {"worker-cuda": "cuda"}).items():
        print(f"Using {name}", flush=True)
        stages[name].use("bash", "/mnt/use-installed", role, *stages[name].entrypoint)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="riskline-images-") as folder:
        main(Path(folder))
