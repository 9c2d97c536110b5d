"""Results as GitHub Actions' workflow commands, which need no token.

The runner obeys `##[command]` anywhere in a line that is not itself a command. So a repository's
text is only ever printed inside a command.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from bot.errors import ServiceError
from cli.verdicts import RULES, Level, Verdict
from ml.errors import AnalysisError
from ml.lines.results import Result
from ml.reasons import counted
from ml.text import printable
from worker.markdown import Links
from worker.messages import reading_order

_COMMANDS = {Level.LISTED: "notice", Level.MARKED: "warning", Level.FAILING: "error"}
_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def _command(name: str, lines: Sequence[str], **properties: object) -> None:
    pairs = (f"{key}={printable(str(v)).translate(_PROPERTY)}" for key, v in properties.items())
    message = "\n".join(map(printable, lines)).translate(_DATA)
    print(f"::{name} {','.join(pairs)}::{message}")


def annotations(result: Result, verdicts: Sequence[Verdict]) -> None:
    for verdict in verdicts:
        finding = verdict.finding
        _command(
            _COMMANDS[verdict.level],
            verdict.sentences,
            file=finding.path,
            line=finding.start_line,
            endLine=finding.end_line,
            title=f"Riskline: {RULES[finding.kind].title.lower()}",
        )
    scored = f"Riskline scored {counted(result.lines_scored, 'line')}"
    print(f"{scored} and skipped {counted(len(result.skipped), 'file')}.")
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        links = Links(f"{os.getenv('GITHUB_SERVER_URL')}/{os.getenv('GITHUB_REPOSITORY')}")
        sections = reading_order(result, result.head or "HEAD", links)
        with open(summary, "a", encoding="utf-8") as file:
            print(f"### {scored}", *sections, sep="\n\n", file=file)


@contextmanager
def errors_as_commands() -> Iterator[None]:
    try:
        yield
    except (AnalysisError, ServiceError, OSError) as error:
        _command("error", str(error).splitlines(), title="Riskline")
        raise typer.Exit(1) from None
