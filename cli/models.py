"""train and evaluate."""

import json
import logging
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cli.options import Format, Output
from ml.cores import cores


class Model(StrEnum):
    LINES = "lines"
    ISSUES = "issues"


class Benchmark(StrEnum):
    LINES = "lines"
    SLIPS = "slips"
    COMMITS = "commits"
    RELEASES = "releases"
    ISSUES = "issues"


class Preset(StrEnum):
    COMPACT = "compact"
    PAPER = "paper"


Which = Annotated[Model, Argument(help="lines is Bugsplorer, and issues is sgAttention.")]
Clones = Annotated[Path, Option(metavar="DIR", help="Clones, each as DIR/owner/name.")]
Clone = Annotated[bool, Option("--clone", help="First clone those that are missing.")]
Work = Annotated[
    Path | None, Option(metavar="DIR", help="For mined data, indexes and checkpoints.")
]
Processes = Annotated[int, Option(min=1, help="Repositories to read at once.")]

_PROCESSES = min(cores(), 8)


def train(
    model: Which,
    clones: Clones,
    output: Annotated[Path, Option(metavar="DIR", help="For the weights and their card.")],
    reports: Annotated[
        Path | None, Option(metavar="DIR", help="For issues: JSON Lines files of fixed reports.")
    ] = None,
    corpus: Annotated[
        Path | None, Option(metavar="FILE", help="Repositories in place of the built-in list.")
    ] = None,
    clone: Clone = False,
    work: Work = None,
    preset: Preset = Preset.COMPACT,
    epochs: Annotated[int, Option(min=1)] = 4,
    seed: Annotated[int, Option(min=0)] = 0,
    ablations: Annotated[
        bool, Option("--ablations", help="Train with each part left out, and compare.")
    ] = False,
    processes: Processes = _PROCESSES,
) -> None:
    """Train a model. Run it again to resume."""
    if (model is Model.ISSUES) != (reports is not None):
        raise typer.BadParameter("`train issues` needs --reports, and `train lines` takes none")
    from bot.settings import load_settings
    from cli.progress import show_progress
    from ml.neural.base import DEFAULT_BASE
    from ml.training.corpus import LINE_CORPUS, REPORT_CORPUS, read_corpus
    from ml.training.issues import train_issues
    from ml.training.line_ablations import ablate_lines
    from ml.training.lines import train_lines
    from ml.training.settings import TrainingRun

    logging.basicConfig(format="%(message)s")
    logging.getLogger("ml").setLevel(logging.INFO)
    settings = load_settings()
    run = TrainingRun(
        clones=clones,
        corpus=read_corpus(corpus or (REPORT_CORPUS if reports else LINE_CORPUS)),
        work=work or settings.folder("work"),
        output=output,
        preset=preset.value,
        base=settings.base_model or DEFAULT_BASE,
        device=settings.device,
        epochs=epochs,
        seed=seed,
        processes=processes,
    )
    _require_clones(clones, run.corpus, clone, settings.github_url)
    if ablations and model is Model.LINES:
        _print_figures(ablate_lines(run, show_progress), Format.TEXT)
        return
    output.mkdir(parents=True, exist_ok=True)  # now, not after an hour's work
    if reports:
        card = train_issues(run, reports, ablations, show_progress)
    else:
        card = train_lines(run, show_progress)
    _print_figures(card["validation"], Format.TEXT)


def evaluate(
    benchmark: Annotated[Benchmark, Argument(help="issues is sgAttention; the rest, Bugsplorer.")],
    data: Annotated[Path, Argument(help="The labelled set, as JSON Lines.")],
    clones: Clones,
    earlier: Annotated[
        Path | None, Option(metavar="FILE", help="For issues: the projects' earlier fixed reports.")
    ] = None,
    clone: Clone = False,
    work: Work = None,
    processes: Processes = _PROCESSES,
    output: Output = Format.TEXT,
) -> None:
    """Measure a model on a labelled set."""
    from bot.repo_config import TriageConfig
    from bot.settings import load_settings
    from cli.progress import show_progress
    from ml import datasets
    from ml.evaluation.commits import evaluate_commits
    from ml.evaluation.issues import evaluate_issues
    from ml.evaluation.lines import evaluate_lines
    from ml.evaluation.releases import evaluate_releases
    from ml.evaluation.settings import Evaluation
    from ml.evaluation.slips import evaluate_slips

    settings = load_settings()
    of_lines = {
        Benchmark.LINES: (datasets.CHANGE_FIELDS, evaluate_lines),
        Benchmark.SLIPS: (datasets.COMMIT_FIELDS, evaluate_slips),
        Benchmark.COMMITS: (datasets.COMMIT_FIELDS, evaluate_commits),
        Benchmark.RELEASES: (datasets.RELEASE_FIELDS, evaluate_releases),
    }
    fields, measure = of_lines.get(benchmark, (datasets.REPORT_FIELDS, None))
    rows = [row for row in datasets.read_rows(data, fields) if row.get("split", "test") == "test"]
    _require_clones(clones, (row["repo"] for row in rows), clone, settings.github_url)
    run = Evaluation(clones, work or settings.folder("work"), *settings.model_source, processes)
    if measure:
        figures = measure(run, rows, show_progress)
    else:
        default = TriageConfig()
        past = datasets.read_rows(earlier, (*fields, "fix_commit")) if earlier else []
        speaking = default.threshold, default.max_files
        figures = evaluate_issues(run, rows, past, *speaking, show_progress)
    _print_figures(figures, output)


def _require_clones(clones: Path, names: Iterable[str], clone: bool, host: str) -> None:
    from cli.progress import show_progress
    from ml.training.corpus import clone_missing, open_clone

    names = sorted(set(names))
    if clone:
        clone_missing(clones, names, host, show_progress)
    for name in names:
        open_clone(clones, name)


def _print_figures(figures: Mapping[str, Mapping[str, float]], output: Format) -> None:
    from cli import as_text

    if output is Format.JSON:
        print(json.dumps(figures))
    else:
        as_text.figures(figures)
