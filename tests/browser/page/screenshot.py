"""Makes the README's picture from a real run with the default settings: python -m tests.browser.page.screenshot"""

import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from tests import photos
from tests.browser.conftest import private_daemon
from tests.browser.page.visit import CHOOSE, Visit

PICTURE = Path(__file__).parents[3] / "docs" / "images" / "page.png"


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        private_daemon(Path(folder), defaults={}) as daemon,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(
            executable_path=os.environ.get("PHOTOVEIL_BROWSER") or shutil.which("chromium")
        )
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(300_000)
        with Visit(page, daemon) as visit:
            visit.go("Try a photo")
            visit.gives(CHOOSE, "astronaut.jpg", photos.with_gps(photos.astronaut().crop((0, 0, 452, 340))))
            page.locator(".verdict :is(.outcome, .notice)").wait_for()
            print(page.locator(".verdict").inner_text())
            assert page.get_by_role("button", name="Face 1:").is_visible()
            page.get_by_text("Ready", exact=True).wait_for()
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    PICTURE.parent.mkdir(exist_ok=True)
    picture.resize((1024, 640), Image.Resampling.LANCZOS).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
