"""/dashboard: what the App has seen and said, and the jobs that failed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Path, Query, Request, Response
from sqlalchemy import Engine, Select, select
from sqlalchemy.orm import Session, selectinload, undefer

from bot.hints import Kind
from bot.settings import Settings
from bot.store.jobs import Jobs
from bot.store.tables import Job, Repository, Review, State, Triage
from bot.web import login
from bot.web.pages import page, pages_app, see_other
from bot.web.record import read_record
from bot.web.shading import LEGEND, shade

PAGE_SIZE = 25

_CLOSED = "The dashboard is closed. To open it, set RISKLINE_DASHBOARD_PASSWORD and restart."
_LARGEST_ID = 2**63 - 1

T = TypeVar("T")
Id = Annotated[int, Path(ge=1, le=_LARGEST_ID)]
Filter = Annotated[int | None, Query(ge=1, le=_LARGEST_ID)]

router = APIRouter(prefix="/dashboard")


def dashboard_app(settings: Settings, engine: Engine) -> FastAPI:
    app = pages_app()

    @app.get("/")
    def home() -> Response:
        return see_other("/dashboard")

    if settings.dashboard_password:
        app.state.door, app.state.engine = login.Door(settings), engine
        app.state.github_url = settings.github_url
        app.include_router(login.router)
        app.include_router(router)
    else:

        @app.get("/dashboard")
        def closed() -> None:
            raise HTTPException(404, _CLOSED)

    return app


@dataclass(frozen=True)
class Visit:
    """A request from someone who has logged in. It is the only way to the database here."""

    request: Request
    session: Session
    token: str
    page_number: int

    def get(self, table: type[T], key: int, *options: Any) -> T:
        if (row := self.session.get(table, key, options=options)) is None:
            raise HTTPException(404, "There is no such record. It may have been deleted.")
        return row

    def rows(self, query: Select[*tuple[Any, ...]]) -> list[Any]:
        """This page's, and one more if there is a next page: counting all would be slow."""
        start = (self.page_number - 1) * PAGE_SIZE
        return list(self.session.execute(query.offset(start).limit(PAGE_SIZE + 1)))

    def show(self, template: str, rows: list[Any] | None = None, **values: object) -> Response:
        def link(number: int) -> str:
            return f"?{self.request.url.include_query_params(page=number).query}"

        rows = rows or []
        return page(
            template,
            rows=rows[:PAGE_SIZE],
            previous=self.page_number > 1 and link(self.page_number - 1),
            next=len(rows) > PAGE_SIZE and link(self.page_number + 1),
            token=self.token,
            github=self.request.app.state.github_url,
            failures=Jobs(self.request.app.state.engine).count(State.FAILED),
            **values,
        )


def _visit(
    request: Request, token: login.Token, page: Annotated[int, Query(ge=1, le=10**6)] = 1
) -> Iterator[Visit]:
    with Session(request.app.state.engine) as session:
        yield Visit(request, session, token, page)


Visitor = Annotated[Visit, Depends(_visit)]


@router.get("")
def repositories(visit: Visitor, q: Annotated[str, Query(pattern="^[^\\x00]*$")] = "") -> Response:
    named = Repository.full_name.icontains(q.strip(), autoescape=True)
    rows = visit.rows(select(Repository).where(named).order_by(Repository.full_name))
    indexing = _indexing(visit.session, [repository.id for (repository,) in rows])
    return visit.show("repositories.html", rows, q=q, indexing=indexing)


def _indexing(session: Session, repository_ids: list[int]) -> dict[int, Job]:
    """Each repository's latest indexing job that is not done. A later index outdates a failure."""
    unfinished = Job.state.in_([State.PENDING, State.RUNNING, State.FAILED])
    jobs = session.scalars(
        select(Job)
        .join(Repository, Repository.id == Job.repository_id)
        .where(unfinished, Job.kind == Kind.LEARN, Job.repository_id.in_(repository_ids))
        .where((Job.finished_at < Repository.indexed_at).is_not(True))
        .order_by(Job.id)
    )
    return {job.repository_id: job for job in jobs}


@router.get("/repositories/{key}")
def repository(visit: Visitor, key: Id) -> Response:
    return visit.show(
        "record.html",
        repository=visit.get(Repository, key),
        indexing=_indexing(visit.session, [key]),
        record=read_record(visit.session, key),
    )


def _newest(
    visit: Visit, template: str, table: type[Review | Triage], parts: Any, key: int | None
) -> Response:
    query = select(table, Repository).join(Repository).options(selectinload(parts))
    if key:
        query = query.where(table.repository_id == key)
    rows = visit.rows(query.order_by(table.id.desc()))
    return visit.show(template, rows, only=key and visit.get(Repository, key))


@router.get("/reviews")
def reviews(visit: Visitor, repository: Filter = None) -> Response:
    return _newest(visit, "reviews.html", Review, Review.findings, repository)


@router.get("/issues")
def issues(visit: Visitor, repository: Filter = None) -> Response:
    return _newest(visit, "issues.html", Triage, Triage.suggestions, repository)


@router.get("/reviews/{key}")
def review(visit: Visitor, key: Id) -> Response:
    found = visit.get(Review, key, undefer(Review.files))
    repository = visit.get(Repository, found.repository_id)
    return visit.show(
        "review.html", review=found, repository=repository, files=shade(found), legend=LEGEND
    )


@router.get("/jobs")
def failed_jobs(visit: Visitor, retried: int | None = None) -> Response:
    rows = visit.rows(select(Job).filter_by(state=State.FAILED).order_by(Job.id.desc()))
    return visit.show("jobs.html", rows, retried=retried)


@router.post("/jobs/retry", dependencies=[Depends(login.require_own_form)])
def retry(request: Request, job: Filter = None) -> Response:
    retried = Jobs(request.app.state.engine).retry([job] if job else None)
    return see_other(f"/dashboard/jobs?retried={len(retried)}")
