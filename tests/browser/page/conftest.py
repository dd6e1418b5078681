"""One daemon for most of the page's tests, set back before each."""

import pytest

from tests.browser.page.visit import Visit, private_daemon


@pytest.fixture(scope="package")
def shared_daemon(tmp_path_factory):
    with private_daemon(tmp_path_factory.mktemp("daemon")) as daemon:
        yield daemon, daemon.home.settings.read_bytes()


@pytest.fixture
def daemon(shared_daemon):
    daemon, settings = shared_daemon
    daemon.home.settings.write_bytes(settings)
    for pairing in daemon.api("GET", "/pairings").json()["pairings"]:
        daemon.api("DELETE", f"/pairings/{pairing['id']}").raise_for_status()
    daemon.api("DELETE", "/jobs").raise_for_status()
    return daemon


@pytest.fixture
def visit(page, daemon):
    with Visit(page, daemon) as visit:
        yield visit
