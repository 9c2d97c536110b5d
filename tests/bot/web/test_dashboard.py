"""The dashboard of a real server, in a real browser."""

import httpx
import pytest
from playwright.sync_api import expect
from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.errors import SettingsError
from bot.settings import Settings
from bot.store.database import connect
from bot.store.tables import Job
from bot.web.dashboard import PAGE_SIZE, router
from bot.web.record import read_record
from tests.support.processes import receiver_settings, serving
from tests.support.records import EMPTY, MARKUP, REVIEWS, SHOP, store_records

PASSWORD = "correct horse bättery"
PAGES = ("", f"/repositories/{SHOP}", "/reviews", "/reviews/1", "/reviews/2", "/issues", "/jobs")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("dashboard")
    with serving(receiver_settings(home) | {"dashboard_password": PASSWORD}, home / "log") as it:
        it.database = connect(Settings(home=home))
        store_records(it.database)
        yield it


@pytest.fixture
def inside(page, server):
    page.goto(server.url)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url("**/dashboard")
    return page


def test_it_is_closed_by_default(tmp_path):
    with serving(receiver_settings(tmp_path), tmp_path / "log") as server:
        answers = [httpx.get(f"{server.url}/dashboard{path}") for path in PAGES]
        login = httpx.post(f"{server.url}/dashboard/login", data={"password": ""})

    assert {answer.status_code for answer in [*answers, login]} == {404}
    assert "RISKLINE_DASHBOARD_PASSWORD" in answers[0].text


def test_a_short_password_is_refused():
    with pytest.raises(SettingsError, match="at least 12"):
        Settings(dashboard_password="admin")


@pytest.mark.parametrize("cookie", ["", "riskline_session=a.b.c"])
def test_every_route_needs_a_login(server, cookie):
    for route in router.routes:
        [method], url = route.methods, server.url + route.path.format(key=1)

        answer = httpx.request(method, url, headers={"Cookie": cookie})

        assert (answer.status_code, answer.headers["location"]) == (303, "/dashboard/login")


def test_the_login_and_its_cookie(server):
    def log_in(password, **headers):
        url = f"{server.url}/dashboard/login"
        return httpx.post(url, data={"password": password}, headers=headers)

    wrong, large = log_in(PASSWORD[:-1]), log_in("x" * 20_000)
    cookie = log_in(PASSWORD, **{"X-Forwarded-Proto": "https"}).headers["set-cookie"]

    assert (wrong.status_code, large.status_code, list(wrong.cookies)) == (403, 413, [])
    assert {"HttpOnly", "SameSite=lax", "Secure"} <= set(cookie.split("; "))


def test_logging_out(inside, server):
    inside.get_by_role("button", name="Log out").click()
    inside.wait_for_url("**/login")
    inside.goto(f"{server.url}/dashboard/reviews")

    assert inside.url.endswith("/login")


def test_every_page_keeps_text_as_text_fits_a_phone_and_asks_no_other_host(inside, server):
    asked = []
    inside.on("request", lambda request: asked.append(request.url))
    inside.set_viewport_size({"width": 360, "height": 740})
    for path in PAGES:
        answer = inside.goto(f"{server.url}/dashboard{path}")

        assert "default-src 'none'" in answer.headers["content-security-policy"]
        assert inside.locator("main img, script").count() == 0
        assert (MARKUP in inside.locator("main").inner_text()) == (path not in PAGES[:2])
        assert inside.evaluate("document.documentElement.scrollWidth") <= 360, path
    assert all(url.startswith(server.url) for url in asked)


def test_the_colours_follow_the_system(inside):
    inside.emulate_media(color_scheme="light")
    expect(inside.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
    inside.emulate_media(color_scheme="dark")
    expect(inside.locator("body")).to_have_css("background-color", "rgb(15, 19, 24)")


def test_repositories_show_their_index_state_and_can_be_searched(inside):
    expect(inside.locator(".rows .tag")).to_have_text(["Indexing failed", "Indexed"])

    inside.get_by_label("Find by name").fill("_")
    inside.keyboard.press("Enter")

    expect(inside.locator(".rows .tag")).to_have_text(["Indexing failed"])


def test_reviews_are_paged_newest_first_and_lead_to_a_shaded_diff(inside, server):
    inside.goto(f"{server.url}/dashboard/reviews?repository={SHOP}")
    expect(inside.locator(".rows li")).to_have_count(PAGE_SIZE)
    inside.get_by_role("link", name="Next").click()
    expect(inside.locator(".rows li")).to_have_count(REVIEWS - PAGE_SIZE)
    expect(inside.locator("h1")).to_have_text("Reviews in acme/shop")
    expect(inside.get_by_role("link", name="Next")).to_have_count(0)

    inside.get_by_role("link", name="Change 2 ").click()

    expect(inside.locator(".line")).to_have_class(["line", "line shade-0", "line shade-4"])
    shades = inside.locator(".line").evaluate_all(
        "ls => ls.map(l => getComputedStyle(l).background)"
    )
    assert len(set(shades)) == 3
    expect(inside.locator(".shade-4 + .finding")).to_contain_text("lines 9 to 10 · 25% chance")


def test_a_record_gives_its_figures_and_plots(inside, server):
    inside.get_by_role("link", name="acme/shop").click()

    expect(inside.locator(".figures strong")).to_have_text(["3", "33%", "33%", "80%", "75%", "50%"])
    marks = inside.get_by_role("img", name="Marks").locator("rect.neutral")
    heights = marks.evaluate_all("bars => bars.map(bar => bar.height.baseVal.value)")
    assert (len(heights), [height for height in heights if height]) == (12, [60, 120])

    inside.goto(f"{server.url}/dashboard/repositories/{EMPTY}")
    expect(inside.locator(".figures strong")).to_have_text(["0", *"\N{EN DASH}" * 5])


def test_a_record_is_counted_alike_on_either_database(database):
    store_records(database)
    with Session(database) as session:
        record = read_record(session, SHOP)

    marks = {"marks": 4, "comments": 3, "dismissed": 1, "merged": 3, "changed": 1, "fixed": 1}
    issues = {"issues": 4, "suggested": 3, "judged": 2, "hits": 1, "up": 4, "down": 1}
    assert record.reviews == REVIEWS
    assert record.total == marks | issues


def test_a_failed_job_is_retried_but_only_by_our_own_form(inside, server):
    def states():
        with server.database.connect() as connection:
            ours = select(Job.kind, Job.state).where(Job.repository_id > 0)
            return dict(connection.execute(ours).all())

    forged = inside.request.post(f"{server.url}/dashboard/jobs/retry", form={"token": "guess"})
    assert (forged.status, states()["review"]) == (403, "failed")

    inside.get_by_role("link", name="Failed jobs 2").click()
    inside.locator("li", has_text="Review: acme/shop #7").get_by_role("button").click()

    expect(inside.get_by_role("status")).to_have_text("1 job will run again.")
    assert states() == {"review": "pending", "learn": "failed"}


@pytest.mark.parametrize("path", ["/reviews/999", f"/reviews/{2**70}", "/issues?page=0", "?q=%00"])
def test_a_wrong_address_gets_a_page(inside, server, path):
    assert inside.goto(f"{server.url}/dashboard{path}").status == 404
    expect(inside.get_by_role("alert")).to_be_visible()
