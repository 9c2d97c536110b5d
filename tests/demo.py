"""The whole flow on a local repository, against the fake GitHub: `make demo [REPO=path]`."""

import argparse
import sys
import tempfile
import textwrap
from pathlib import Path

from rich.console import Console

from bot.settings import Settings
from bot.store.database import connect
from ml.errors import AnalysisError
from ml.git.commits import read_commits, with_diffs
from ml.git.repository import Repository
from ml.history.fixes import is_fix
from ml.paths import Purpose, purpose_of
from ml.syntax.languages import SOURCE_PATTERNS
from ml.text import printable
from tests.fake_github import FakeGitHub
from tests.support.processes import outcome_of, serving, wait_for_index
from tests.support.repos import run_git

# Most changes get no comment at the default thresholds, which would make a dull demonstration.
CONFIG = "review: {threshold: 0, max_comments: 2}\ntriage: {threshold: 0}\n"


def choose_commits(repository):
    """The latest sizeable change to product code, and the latest fix, to stand for a report."""
    shas = repository.run("rev-list", "--first-parent", "-n200", repository.resolve("HEAD"))
    commits = read_commits(repository, shas.decode().split())
    changes = dict(with_diffs(repository, commits, SOURCE_PATTERNS))

    def size(commit):
        return sum(f.added for f in changes[commit] if purpose_of(f.name) is Purpose.PRODUCT)

    change = max(commits, key=lambda c: (bool(c.parent and size(c)), min(size(c), 20)))
    return change, next((c for c in commits if is_fix(c.title, changes[c])), change)


def open_pull(hosted, change):
    base, head = change.parent, change.sha
    if not base:  # a first commit: propose its files to an empty project
        who = ("-c", "user.name=Demo", "-c", "user.email=demo@example.com")
        empty = run_git(hosted.path, "mktree", stdin=b"")
        base = hosted.git(*who, "commit-tree", "-m", "Nothing yet", empty)
        head = hosted.git(*who, "commit-tree", "-m", change.title, "-p", base, f"{head}^{{tree}}")
    hosted.push(base, "base")
    return hosted.open_pull(head, change.title, base="base")


def commit_config(hosted, parent):
    """On the fake's default branch. The real repository is only read."""
    stream = (
        "commit refs/heads/main\ncommitter Demo <demo@example.com> 0 +0000\ndata 0\n"
        f"from {parent}\nM 100644 inline .github/riskline.yml\ndata {len(CONFIG)}\n{CONFIG}\n"
    )
    run_git(hosted.path, "fast-import", "--quiet", stdin=stream.encode())


def show(heading, body=""):
    console = Console(soft_wrap=True, markup=False, highlight=False, emoji=False)
    console.print(f"\n{printable(heading)}", style="bold cyan")
    console.print(textwrap.indent(body, "  "))


def demonstrate(source, scratch):
    repository = Repository(source)
    change, fix = choose_commits(repository)
    with FakeGitHub(scratch / "github") as github:
        hosted = github.host(source, "demo/project")
        commit_config(hosted, fix.parent or fix.sha)
        settings = {**github.settings, "home": scratch / "home"}
        show("Starting Riskline beside a fake GitHub, with this .github/riskline.yml", CONFIG)
        with serving(settings, scratch / "log") as server:
            database = connect(Settings(home=settings["home"], database_url=None))
            wait_for_index(database)
            pull = open_pull(hosted, change)
            github.deliver(server.url, pull, guid="review").raise_for_status()
            issue = hosted.open_issue(fix.title)
            github.deliver(server.url, issue, guid="triage").raise_for_status()
            outcomes = [(job, outcome_of(database, job, 1800)) for job in ("review", "triage")]

    for review in pull.reviews:
        show(f"Review of {change.sha[:7]}: {change.title}", review["body"])
    for comment in pull.review_comments:
        lines = f"{comment.get('start_line', comment['line'])}-{comment['line']}"
        show(f"Inline comment on {comment['path']}:{lines}", comment["body"])
    for run in hosted.check_runs:
        show(f"Check run: {run['output']['title']}", run["output"]["summary"])
    for comment in issue.comments:
        show(f"Comment on the issue: {issue.title}", comment["body"])
    show("Jobs in the database", "\n".join(f"{job}: {outcome}" for job, outcome in outcomes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        try:
            demonstrate(parser.parse_args().repository.expanduser(), Path(folder))
        except AnalysisError as error:
            sys.exit(f"demo: {error}")
