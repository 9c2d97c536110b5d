"""train and evaluate."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cli.options import Format, Output

if TYPE_CHECKING:
    from ml.datasets import Row
    from ml.evaluation.settings import Evaluation
    from ml.training.settings import TrainingRun

train = typer.Typer(help="Train a model. Run it again to resume.", no_args_is_help=True)
evaluate = typer.Typer(help="Measure a model on a labelled set.", no_args_is_help=True)


class Preset(StrEnum):
    COMPACT = "compact"
    PAPER = "paper"


Clones = Annotated[Path, Option(metavar="DIR", help="Clones, each as DIR/owner/name.")]
Clone = Annotated[bool, Option("--clone", help="First clone those that are missing.")]
Corpus = Annotated[
    Path | None, Option(metavar="FILE", help="Repositories to use in place of the built-in list.")
]
Destination = Annotated[Path, Option("--output", metavar="DIR", help="For the weights and card.")]
Work = Annotated[
    Path | None, Option(metavar="DIR", help="For mined data, indexes and checkpoints.")
]
Epochs = Annotated[int, Option(min=1)]
Seed = Annotated[int, Option(min=0)]
Processes = Annotated[int, Option(min=1, help="Repositories to read at once.")]
Data = Annotated[Path, Argument(help="The labelled set, as JSON Lines.")]

_PROCESSES = min(os.cpu_count() or 1, 8)


@train.command("lines")
def train_lines(
    clones: Clones,
    output: Destination,
    clone: Clone = False,
    corpus: Corpus = None,
    work: Work = None,
    preset: Preset = Preset.COMPACT,
    epochs: Epochs = 4,
    seed: Seed = 0,
    processes: Processes = _PROCESSES,
) -> None:
    """Train Bugsplorer on the history of the corpus."""
    from ml.training.corpus import LINE_CORPUS

    run = _training(
        clones, output, clone, corpus or LINE_CORPUS, work, preset, epochs, seed, processes
    )

    from cli.progress import show_progress
    from ml.training.lines import train_lines

    _print_figures(train_lines(run, show_progress)["validation"], Format.TEXT)


@train.command("issues")
def train_issues(
    reports: Annotated[Path, Option(metavar="DIR", help="JSON Lines files of fixed reports.")],
    clones: Clones,
    output: Destination,
    clone: Clone = False,
    corpus: Corpus = None,
    work: Work = None,
    preset: Preset = Preset.COMPACT,
    epochs: Epochs = 4,
    seed: Seed = 0,
    processes: Processes = _PROCESSES,
) -> None:
    """Train the retrieval ranker and sgAttention on reports."""
    from ml.training.corpus import REPORT_CORPUS

    run = _training(
        clones, output, clone, corpus or REPORT_CORPUS, work, preset, epochs, seed, processes
    )

    from cli.progress import show_progress
    from ml.training.issues import train_issues

    _print_figures(train_issues(run, reports, show_progress)["validation"], Format.TEXT)


@evaluate.command("lines")
def evaluate_lines(
    data: Data,
    clones: Clones,
    clone: Clone = False,
    processes: Processes = _PROCESSES,
    output: Output = Format.TEXT,
) -> None:
    """Rank the added lines of past commits, against the fixes that followed."""
    from cli.progress import show_progress
    from ml.datasets import read_rows
    from ml.evaluation.lines import FIELDS, evaluate_lines

    rows = read_rows(data, FIELDS)
    evaluation = _evaluation(rows, clones, clone, None, processes)
    _print_figures(evaluate_lines(evaluation, rows, show_progress), output)


@evaluate.command("issues")
def evaluate_issues(
    data: Data,
    clones: Clones,
    clone: Clone = False,
    work: Work = None,
    processes: Processes = _PROCESSES,
    output: Output = Format.TEXT,
) -> None:
    """Rank files for past reports, against the files that were fixed."""
    from bot.repo_config import TriageConfig
    from cli.progress import show_progress
    from ml.datasets import read_rows
    from ml.evaluation.issues import evaluate_issues
    from ml.training.report_mining import REPORT_FIELDS

    rows, default = read_rows(data, REPORT_FIELDS), TriageConfig()
    evaluation = _evaluation(rows, clones, clone, work, processes)
    figures = evaluate_issues(evaluation, rows, default.threshold, default.max_files, show_progress)
    _print_figures(figures, output)


def _require_clones(clones: Path, names: Iterable[str], clone: bool, host: str) -> None:
    from cli.progress import show_progress
    from ml.training.corpus import clone_missing, open_clone

    names = sorted(set(names))
    if clone:
        clone_missing(clones, names, host, show_progress)
    for name in names:
        open_clone(clones, name)


def _training(
    clones: Path,
    output: Path,
    clone: bool,
    corpus_file: Path,
    work: Path | None,
    preset: Preset,
    epochs: int,
    seed: int,
    processes: int,
) -> "TrainingRun":
    from bot.settings import load_settings
    from ml.neural.base import DEFAULT_BASE
    from ml.training.corpus import read_corpus
    from ml.training.settings import TrainingRun

    logging.basicConfig(format="%(message)s")
    logging.getLogger("ml").setLevel(logging.INFO)
    settings, corpus = load_settings(), read_corpus(corpus_file)
    _require_clones(clones, corpus, clone, settings.github_url)
    output.mkdir(parents=True, exist_ok=True)  # now, not after an hour's work
    work, base = work or settings.folder("work"), settings.base_model or DEFAULT_BASE
    return TrainingRun(
        clones, corpus, work, output, preset.value, base, settings.device, epochs, seed, processes
    )


def _evaluation(
    rows: "list[Row]", clones: Path, clone: bool, work: Path | None, processes: int
) -> "Evaluation":
    from bot.settings import load_settings
    from ml.evaluation.settings import Evaluation

    settings = load_settings()
    _require_clones(clones, (row["repo"] for row in rows), clone, settings.github_url)
    return Evaluation(clones, work or settings.folder("work"), *settings.model_source, processes)


def _print_figures(figures: Mapping[str, Mapping[str, float]], output: Format) -> None:
    from cli import as_text

    if output is Format.JSON:
        print(json.dumps(figures))
    else:
        as_text.figures(figures)
