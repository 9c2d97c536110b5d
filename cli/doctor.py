"""doctor."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from importlib.util import find_spec
from itertools import chain
from typing import TYPE_CHECKING

import typer

from bot.doctor.diagnosis import Diagnosis, Health, broken, fine, skipped
from cli.options import Format, Output
from ml.errors import ModelError
from ml.text import printable

if TYPE_CHECKING:
    from bot.settings import Settings

_COLOURS = {Health.OK: "green", Health.WARNING: "yellow", Health.FAILED: "red"}


def doctor(output: Output = Format.TEXT) -> None:
    """Check the App, its services and the models, and say how to mend what is wrong."""
    from bot.doctor.github import check_github
    from bot.doctor.services import check_services
    from bot.settings import load_settings

    settings, found = load_settings(), {}
    for name, it in chain(check_github(settings), check_services(settings), _analysis(settings)):
        found[name] = it
        if output is Format.TEXT:
            health = typer.style(f"{it.health:8}", fg=_COLOURS.get(it.health))
            typer.echo(f"{health} {name:14} {printable(' '.join(it.finding.split()))}")
            if it.remedy:
                typer.echo(f"{'':23} {printable(it.remedy)}")
    if output is Format.JSON:
        print(json.dumps({name: asdict(it) for name, it in found.items()}))
    raise typer.Exit(int(any(it.health is Health.FAILED for it in found.values())))


def _analysis(settings: "Settings") -> Iterator[tuple[str, Diagnosis]]:
    for name, check in {"git": _git, "device": _device, "models": _models}.items():
        is_worker = find_spec("torch")  # the receiver's image has none
        yield name, check(settings) if is_worker else skipped("run this where a worker runs")


def _git(_: "Settings") -> Diagnosis:
    path = shutil.which("git")
    return fine(path) if path else broken("it is not on the PATH", "Install git.")


def _device(settings: "Settings") -> Diagnosis:
    from ml.neural.devices import choose_device

    try:
        return fine(str(choose_device(settings.device)))
    except ModelError as error:
        remedy = "Give it a GPU, its driver and a CUDA build of torch, or set RISKLINE_DEVICE=cpu."
        return broken(str(error), remedy)


def _models(settings: "Settings") -> Diagnosis:
    from worker.tasks import check_models

    try:
        check_models(settings.model_copy(update={"device": "cpu"}))  # the device has its own check
    except ModelError as error:
        remedy = "Correct RISKLINE_MODELS and RISKLINE_BASE_MODEL, or unset them."
        return broken(str(error), remedy)
    return fine("both load")
