import pytest

from tests.browser.conftest import TIMEOUT_MS
from tests.browser.page.visit import Visit

WINDOW = {"width": 1280, "height": 720}


@pytest.fixture(scope="package")
def _window(browser):
    with browser.new_context(viewport=WINDOW) as context:
        context.set_default_timeout(TIMEOUT_MS)
        yield context


@pytest.fixture
def page(_window):
    """One tab for all tests, emptied after each: a new one costs more than most of them do."""
    page = _window.pages[0] if _window.pages else _window.new_page()
    yield page
    if page.url.startswith("http") and not page.is_closed():
        page.unroute_all(behavior="ignoreErrors")
        page.evaluate("localStorage.clear(), sessionStorage.clear()")
        page.goto("about:blank")
        page.set_viewport_size(WINDOW)


@pytest.fixture
def visit(page, daemon):
    with Visit(page, daemon) as visit:
        yield visit
