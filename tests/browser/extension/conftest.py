"""One Chromium with the extension, one daemon and one site, set back before each test."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from photoveil_installer.extension import SOURCE
from tests import photos
from tests.browser.conftest import TIMEOUT_MS, node_module
from tests.browser.extension.long_waits import sit_out_long_waits
from tests.browser.extension.relay import Relay
from tests.browser.extension.site import PAGES, Site
from tests.browser.extension.user import User
from tests.daemon_process import METADATA_ONLY, DaemonProcess

SETTINGS = {
    "defaults": METADATA_ONLY | {"format": "jpeg"},
    "review": False,
    "neutral_names": False,
    "sites": {},
    "accepted_reasons": [],
}
TAKEN = 1_000_000_000


@pytest.fixture(scope="package")
def shared_daemon(tmp_path_factory):
    with DaemonProcess(tmp_path_factory.mktemp("daemon"), **SETTINGS) as daemon:
        yield daemon


@pytest.fixture
def daemon(shared_daemon):
    if shared_daemon.process.poll() is not None:
        shared_daemon.start()
    shared_daemon.configure(**SETTINGS)
    return shared_daemon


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
    def __init__(self, context):
        self.context = context
        worker = (context.service_workers or [context.wait_for_event("serviceworker")])[0]
        self.url = worker.url.removesuffix("/worker/main.js")
        self.own_page = context.new_page()
        self.own_page.goto(f"{self.url}/ui/welcome.html")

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
def extension(chromium, launch_options, tmp_path_factory):
    options = launch_options | {
        "args": [*launch_options["args"], f"--disable-extensions-except={SOURCE}", f"--load-extension={SOURCE}"]
    }
    with chromium.launch_persistent_context(tmp_path_factory.mktemp("profile"), **options) as context:
        context.set_default_timeout(TIMEOUT_MS)
        yield Extension(context)


@pytest.fixture
def user(extension, daemon, site):
    extension.reset(daemon)
    yield User(extension.context.new_page(), site)
    for page in extension.context.pages:
        if page is not extension.own_page:
            page.close()


@pytest.fixture(scope="package")
def unprotected_user(browser, site):
    """One without the extension."""
    with browser.new_context() as context:
        context.set_default_timeout(TIMEOUT_MS)
        yield User(context.new_page(), site)


@pytest.fixture(scope="package")
def long_waits(launch_options, site, tmp_path_factory):
    with ThreadPoolExecutor() as thread:
        yield thread.submit(sit_out_long_waits, launch_options, site, tmp_path_factory.mktemp("waits"), SETTINGS)


@pytest.fixture(scope="package", autouse=True)
def _wait_while_the_other_tests_run(request):
    if any("long_waits" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("long_waits")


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
