"""One Chromium with the extension and one site, set back before each test."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from types import SimpleNamespace

import pytest

from photoveil_installer.extension import SOURCE
from tests import photos
from tests.browser.conftest import TIMEOUT_MS, node_module
from tests.browser.extension.long_waits import RESULTS, record_long_waits
from tests.browser.extension.relay import Relay
from tests.browser.extension.site import PAGES, Site
from tests.browser.extension.user import User
from tests.daemon_process import METADATA_ONLY, wait_for

SETTINGS = {"defaults": METADATA_ONLY | {"format": "jpeg"}}
VIEWPORT = {"width": 680, "height": 640}
"""Small, since every frame is painted in software."""
TAKEN = 1_000_000_000


@pytest.fixture
def daemon(daemon):
    daemon.configure(**SETTINGS)
    return daemon


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("libraries")) as site:
        yield site


@pytest.fixture(scope="package")
def libraries(site):
    sources = [str(path) for path in (PAGES / "libraries").iterdir()]
    script = """const [esbuild, outdir, ...entryPoints] = process.argv.slice(1);
        require(esbuild).buildSync({bundle: true, format: "esm", minify: true, outdir, entryPoints})"""
    subprocess.run(["node", "-e", script, node_module("esbuild"), site.libraries, *sources], check=True)


class Extension:
    def __init__(self, context, site):
        self.context = context
        worker = (context.service_workers or [context.wait_for_event("serviceworker")])[0]
        self.url = worker.url.removesuffix("/worker/main.js")

        def welcome():
            context.cookies()  # any call lets Playwright hear of new tabs
            return [page for page in context.pages if page.url == f"{self.url}/ui/welcome.html"]

        wait_for(welcome)  # The extension opens it in any blank tab, so none may be opened before.
        self.own_page = welcome()[0]
        self.own_page.wait_for_load_state()
        self._opener = context.new_page()
        self._opener.goto(site.idle_url)

    def new_tab(self):
        """Opened by the site, it shares the site's process. Starting one would take longer than most tests."""
        with self.context.expect_page() as opened:
            self._opener.evaluate("() => void open(location.href)")
        opened.value.wait_for_load_state()
        return opened.value

    def close_tabs(self):
        for page in self.context.pages:
            if page not in (self.own_page, self._opener):
                page.close()

    def store(self, **values):
        self.own_page.evaluate("values => chrome.storage.local.set(values)", values)

    def stored(self, key):
        return self.own_page.evaluate("key => chrome.storage.local.get(key)", key).get(key)

    def reset(self, daemon):
        self.own_page.evaluate(
            "() => Promise.all([chrome.storage.local.clear(), chrome.storage.session.remove('skip')])"
        )
        self.store(daemonUrl=daemon.url, token=daemon.token)

    def popup(self):
        """The toolbar popup of the tab in front. Automation cannot see the real bubble, so this is a background tab."""
        with self.context.expect_page() as opened:
            self.own_page.evaluate("() => chrome.tabs.create({url: '/ui/popup.html', active: false})")
        return opened.value


@pytest.fixture(scope="package")
def extension(chromium, launch_options, site, tmp_path_factory):
    options = launch_options | {
        "args": [*launch_options["args"], f"--disable-extensions-except={SOURCE}", f"--load-extension={SOURCE}"]
    }
    with chromium.launch_persistent_context(
        tmp_path_factory.mktemp("profile"), viewport=VIEWPORT, **options
    ) as context:
        context.set_default_timeout(TIMEOUT_MS)
        yield Extension(context, site)


@pytest.fixture
def user(extension, daemon, site):
    extension.reset(daemon)
    yield User(extension.new_tab(), site)
    extension.close_tabs()


@pytest.fixture(scope="package")
def unprotected_user(browser, site):
    """One without the extension."""
    with browser.new_context(viewport=VIEWPORT) as context:
        context.set_default_timeout(TIMEOUT_MS)
        yield User(context.new_page(), site)


@pytest.fixture
def unprotected(unprotected_user):
    return lambda: nullcontext(unprotected_user)


def pytest_collection_modifyitems(items):
    # The long waits pass while other tests run, so those that read their results come last.
    items.sort(key=lambda item: "long_waits" in item.fixturenames)


@pytest.fixture(scope="session")
def _long_waits(tmp_path_factory, launch_options):
    """The file for the results. Of several test processes, only the first to get here sits the waits out."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "long waits"
    with ThreadPoolExecutor() as thread:
        with suppress(FileExistsError):
            folder.mkdir()
            thread.submit(record_long_waits, launch_options, folder, SETTINGS)
        yield folder / RESULTS


@pytest.fixture(scope="package", autouse=True)
def _wait_while_the_other_tests_run(request):
    if any("long_waits" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("_long_waits")


@pytest.fixture
def long_waits(_long_waits):
    wait_for(_long_waits.exists, 280)
    found = json.loads(_long_waits.read_text())
    assert "trace" not in found, found["trace"]
    return SimpleNamespace(**found)


@pytest.fixture
def relay(user, extension, daemon):
    with Relay(daemon) as relay:
        extension.store(daemonUrl=relay.url)
        yield relay


@pytest.fixture
def save(tmp_path):
    """Saves a file with an old date. Unless bytes are given, it is a photo with a GPS position."""

    def save(name, data=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(photos.with_gps(photos.landscape().reduce(4)) if data is None else data)
        os.utime(path, (TAKEN, TAKEN))
        return path

    return save


@pytest.fixture
def photo(save):
    return save("holiday.jpg")


@pytest.fixture
def album(save):
    save("album/day 2/b.jpg")
    return save("album/a.jpg").parent
