import pytest

from tests.browser.page.visit import Visit


@pytest.fixture
def visit(page, daemon):
    with Visit(page, daemon) as visit:
        yield visit
