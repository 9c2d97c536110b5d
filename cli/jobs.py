"""jobs list and jobs retry."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from bot.store.jobs import Jobs

app = typer.Typer(help="See and retry the jobs that failed.", no_args_is_help=True)


def _jobs() -> "Jobs":
    from bot.settings import load_settings
    from bot.store.database import connect, migrate
    from bot.store.jobs import Jobs

    engine = connect(load_settings())
    migrate(engine)
    return Jobs(engine)


@app.command("list")
def list_failed() -> None:
    """List the failed jobs, newest first: id, time, kind, subject and cause."""
    for job in _jobs().failed():
        subject = job.repository + f"#{job.number}" * bool(job.number) or "-"
        print(job.id, f"{job.finished_at:%F %T%z}", job.kind, subject, job.outcome, sep="\t")


@app.command()
def retry(
    ids: Annotated[list[int] | None, Argument(min=1, max=2**63 - 1)] = None,
    every: Annotated[bool, Option("--all", help="Every failed job.")] = False,
) -> None:
    """Run failed jobs again."""
    from bot.errors import ServiceError
    from ml.reasons import counted

    if bool(ids) == every:
        raise typer.BadParameter("give the ids of jobs, or else --all")
    retried = _jobs().retry(ids or None)
    print(f"{counted(len(retried), 'job')} will run again.")
    if others := sorted(set(ids or ()) - set(retried)):
        raise ServiceError(f"no failed job has the id {', '.join(map(str, others))}")
