"""Results for a terminal. A repository's text never passes for markup or an escape sequence."""

import textwrap
from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ml.issues.results import RankedFile
from ml.lines.results import Finding, Result
from ml.reasons import counted, odds, plain
from ml.text import printable

_CODE_LINES = 6
_CODE_WIDTH = 110
_SKIPPED_SHOWN = 8


def say(*parts: str | tuple[str, str]) -> None:
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    text = Text.assemble(*((printable(words), style) for words, style in styled))
    Console(soft_wrap=True).print(text)


def lines(result: Result, all_lines: bool, *, is_review: bool) -> None:
    head = result.head[:10] if result.head else "the work tree"
    base = result.base[:10] if result.base else "nothing"
    scored = counted(result.lines_scored, "added line" if is_review else "line")
    title = f"From {base} to {head}" if is_review else f"In {head}"
    say((f"{title}: {scored} of code in {counted(len(result.files), 'file')}", "bold"))
    if result.findings:
        say(("Riskiest first. The odds are that a fix changes those lines within a year.", "dim"))
        if not result.has_history:
            say(("There is no full history here, so the scores rest on the code alone.", "yellow"))
    for number, finding in enumerate(result.findings, 1):
        _finding(number, finding)
    if is_review:
        marked = sum(finding.inline for finding in result.findings)
        say()
        say(f"The App would post {counted(marked, 'comment') if marked else 'no comment'}.")
    for file in result.skipped[:_SKIPPED_SHOWN]:
        say((f"Skipped {file.path}: {file.reason}", "dim"))
    if (more := len(result.skipped) - _SKIPPED_SHOWN) > 0:
        say((f"Skipped {more:,} more; --format json lists them", "dim"))
    for scores in result.files if all_lines else []:
        path = printable(scores.path)
        pairs = zip(scores.lines.tolist(), scores.scores.tolist(), strict=True)
        print("\n".join(f"{score:.4f} {path}:{line}" for line, score in pairs))


def _finding(number: int, finding: Finding) -> None:
    chance = "possible slip" if finding.kind == "slip" else odds(finding.probability)
    say()
    say(
        f"{number}. ",
        (finding.place, "bold cyan"),
        (f"  {chance}", "bold red" if finding.inline else "yellow"),
        ("  worth a second look" if finding.inline else "", "bold red"),
    )
    code = textwrap.dedent("\n".join(finding.code).expandtabs(4)).split("\n")
    for line, text in enumerate(code[:_CODE_LINES], finding.start_line):
        say((f"   {line:>5} | ", "dim"), text[:_CODE_WIDTH])
    if len(code) > _CODE_LINES:
        say((f"         | … {counted(len(code) - _CODE_LINES, 'more line')}", "dim"))
    for reason in finding.reasons:
        say("   - ", plain(reason))
    if finding.inline or finding.kind == "slip":
        say("   ", (plain(finding.advice), "italic"))


def files(ranked: Sequence[RankedFile], confident: bool) -> None:
    if not ranked:
        say("There are no source files at that commit.")
        return
    if confident:
        say(("Confident: the App would comment.", "bold green"))
    else:
        say(("Not confident: the App would stay silent.", "bold yellow"))
    for number, file in enumerate(ranked, 1):
        say()
        say(f"{number}. ", (file.path, "bold cyan"), (f"  {file.probability:.0%}", "yellow"))
        for reason in file.reasons:
            say("   - ", plain(reason))
        if file.symbols:
            say("   - Start at ", ", ".join(f"{s.name} (line {s.line})" for s in file.symbols), ".")


def table(rows: Sequence[Sequence[str]]) -> None:
    """The first row holds the headings."""
    grid = Table(*rows[0], box=None, pad_edge=False)
    for row in rows[1:]:
        grid.add_row(*map(Text, row))
    Console(width=200).print("", grid, "", sep="")


def figures(rows: Mapping[str, Mapping[str, float]]) -> None:
    columns = list(dict.fromkeys(key for row in rows.values() for key in row))
    lines = [["", *(column.replace("_", "\n") for column in columns)]]
    for name, row in rows.items():
        values = (row.get(column, "") for column in columns)
        lines.append([name, *(f"{v:.3f}" if isinstance(v, float) else str(v) for v in values)])
    table(lines)
