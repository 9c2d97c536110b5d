"""The entry point. Commands import what they need when they run, so that --help is quick."""

import atexit
import gc
import os
import sys

import typer

from bot.errors import ServiceError
from cli import analysis, backtest, doctor, jobs, models, service
from ml.cores import YOUNG_OBJECTS
from ml.errors import AnalysisError
from ml.text import printable

app = typer.Typer(
    help="Where to look in a pull request, and which files an issue concerns.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(analysis.review)
app.command()(analysis.scan)
app.command()(analysis.locate)
app.command()(backtest.backtest)
app.command()(service.serve)
app.command()(service.worker)
app.command()(service.scheduler)
app.command()(service.migrate)
app.command()(doctor.doctor)
app.command()(models.train)
app.command()(models.evaluate)
app.add_typer(analysis.config, name="config")
app.add_typer(jobs.app, name="jobs")


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's arrays here are too small for more
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # a last collection would walk all of torch, for nothing
    try:
        app(prog_name="riskline")
    except (AnalysisError, ServiceError, OSError) as error:
        lines = "\n".join(map(printable, str(error).splitlines()))
        sys.exit(f"riskline: {lines}")
