"""backtest."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from cli.options import Format, Output, Repo


def _date(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise BadParameter("give a date like 2024-03-31") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def backtest(
    since: Annotated[
        datetime | None,
        Option(metavar="DATE", parser=_date, help="By default, from the first commit."),
    ] = None,
    scores: Annotated[
        Path | None, Option(metavar="FILE", help="Write each commit's review, as JSON Lines.")
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write the record as one page, with plots.")
    ] = None,
    repo: Repo = Path(),
    output: Output = Format.TEXT,
) -> None:
    """Replay the history, and show what the App would have said and what was later fixed."""
    from cli import as_json, backtest_report
    from cli.local import Local
    from ml.files import replacing

    local = Local(repo)
    head = local.repository.resolve("HEAD")
    configuration, start = local.configuration(head), since.timestamp() if since else -1

    from ml.lines import backtest as replaying
    from ml.lines.record import summarise
    from ml.lines.results import Result
    from ml.lines.scorer import LineScorer

    with ExitStack() as files:
        # Opened first, so that a path that cannot be written does not waste the replay.
        lines, page = (
            files.enter_context(files.enter_context(replacing(path)).open("w", encoding="utf-8"))
            if path
            else None
            for path in (scores, html)
        )
        reviewer = local.reviewer(LineScorer(*local.settings.model_source), configuration.rules)

        def write(result: Result) -> None:
            if lines:
                whole = as_json.lines(reviewer.with_other_files(result), all_lines=True)
                print(json.dumps(whole), file=lines)

        replayed = replaying.backtest(reviewer, head, lambda commit: commit.time >= start, write)
        record = summarise(replayed, configuration.rules.max_comments)
        report = backtest_report.Report(record, local.repository)
        if page:
            page.write(report.as_html())
    if output is Format.JSON:
        print(json.dumps(report.as_json()))
    else:
        report.show()
