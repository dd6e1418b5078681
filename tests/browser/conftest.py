"""Real Chromium, able to reach this machine only.

The scope is the package: while Playwright runs it owns the thread's event loop, which other tests need.
"""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

NODE_MODULES = Path(__file__).parents[2] / "node_modules"
TIMEOUT_MS = 60_000
NEEDLESS = [
    # The browser's own address bar and spare processes, which would cost more than the pages under test.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess"),
    # Playwright turns these off too, in a list that this one replaces.
    *("AimEnabled", "HttpsUpgrades", "LensOverlay", "MediaRouter", "OptimizationHints", "PaintHolding"),
]

expect.set_options(timeout=TIMEOUT_MS)


def node_module(path):
    """A file that `npm ci` installs. Without it the test is skipped."""
    if not (NODE_MODULES / path).exists():
        pytest.skip(f"node_modules/{path} is missing: run `npm ci`")
    return NODE_MODULES / path


@pytest.fixture(scope="package")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium


@pytest.fixture(scope="package")
def launch_options(chromium):
    found = os.environ.get("PHOTOVEIL_BROWSER") or shutil.which("chromium") or shutil.which("chromium-browser")
    return {
        "executable_path": found or chromium.executable_path,
        "args": [
            "--disable-background-networking",
            "--disable-gpu",
            "--disable-software-rasterizer",
            "--force-prefers-reduced-motion",
            f"--disable-features={','.join(NEEDLESS)}",
            "--no-proxy-server",
            "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
        ],
    }


@pytest.fixture(scope="package")
def browser(chromium, launch_options):
    """Chromium without the extension."""
    browser = chromium.launch(**launch_options)
    yield browser
    browser.close()


@pytest.fixture
def page(browser):
    """A tab with cookies and storage of its own."""
    context = browser.new_context()
    context.set_default_timeout(TIMEOUT_MS)
    yield context.new_page()
    context.close()
