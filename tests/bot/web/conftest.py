import pytest
from playwright.sync_api import sync_playwright

from tests.support.needs import program


@pytest.fixture(scope="module")
def browser():
    # No name resolves, so nothing that a page or the browser asks for can leave loopback.
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[only_loopback])


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        yield context.new_page()
