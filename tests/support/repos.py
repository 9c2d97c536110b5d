"""Real git repositories, made quickly and the same every time."""

import os
import subprocess
from pathlib import Path

EPOCH = 1_600_000_000
DAY = 86_400


def run_git(folder, *arguments, stdin=None, **env):
    done = subprocess.run(
        ["git", "-C", str(folder), *arguments],
        input=stdin,
        env={**os.environ, **env},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    return os.fsdecode(done.stdout).removesuffix("\n")


class Repo:
    def __init__(self, path):
        self.path, self.day = Path(path), 0
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "author@example.com")

    def git(self, *arguments, **options):
        date = f"{EPOCH + self.day * DAY} +0000"
        dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        return run_git(self.path, *arguments, **dates, **options)

    def write(self, files):
        """A value is text, bytes, or None to delete the file."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
                continue
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.path / name).read_text()

    def commit(self, title, files=(), *, days_later=1):
        self.day += days_later
        self.write(dict(files))
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", title)
        return self.git("rev-parse", "HEAD")

    def edit(self, title, name, old, new, **options):
        assert old in self.read(name)
        return self.commit(title, {name: self.read(name).replace(old, new)}, **options)

    def import_history(self, commits):
        """Many commits at once, each being days later, a title and whole files."""
        stream = []
        for days_later, title, files in commits:
            self.day += days_later
            stream += [
                "commit refs/heads/main",
                f"committer Test <author@example.com> {EPOCH + self.day * DAY} +0000",
                f"data {len(title)}\n{title}",
            ]
            for name, text in files.items():
                stream += [f"M 100644 inline {name}", f"data {len(text)}\n{text}"]
        self.git("fast-import", "--quiet", stdin="\n".join([*stream, ""]).encode())
        self.git("reset", "--quiet", "--hard")
