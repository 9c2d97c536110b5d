"""The end of a review or a scan: its result in the chosen format, and the gate."""

import json
import sys
from dataclasses import dataclass

import typer

from cli import as_json, as_sarif, as_text
from cli.options import LinesFormat
from cli.verdicts import Level, judge
from ml.lines.results import Result
from ml.reasons import counted

_GATE_STATUS = 3  # 1 is an error, and 2 is wrong usage


@dataclass(frozen=True)
class Reporter:
    output: LinesFormat
    all_lines: bool
    marked_only: bool
    is_review: bool

    def finish(self, result: Result, fail_above: float | None) -> None:
        verdicts = judge(result, fail_above)
        shown = [v for v in verdicts if v.level is not Level.LISTED or not self.marked_only]
        match self.output:
            case LinesFormat.TEXT:
                as_text.lines(result, self.all_lines, is_review=self.is_review)
            case LinesFormat.JSON:
                print(json.dumps(as_json.lines(result, self.all_lines)))
            case LinesFormat.SARIF:
                print(json.dumps(as_sarif.log(result, shown)))
            case LinesFormat.GITHUB:
                from cli.as_workflow import annotations  # this brings in much of the App

                annotations(result, shown)
        if failing := sum(verdict.level is Level.FAILING for verdict in verdicts):
            above = f"{counted(failing, 'finding')} above the limit of {fail_above:g}"
            print(f"riskline: {above}", file=sys.stderr)
            raise typer.Exit(_GATE_STATUS)
