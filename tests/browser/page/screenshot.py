"""Makes the docs' pictures from real runs with the default settings: python -m tests.browser.page.screenshot"""

import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from photoveil_installer.extension import SOURCE
from tests import photos
from tests.browser.conftest import private_daemon
from tests.browser.extension.conftest import Extension
from tests.browser.extension.site import Site
from tests.browser.extension.user import User
from tests.browser.page.visit import CHOOSE, Visit

PICTURES = Path(__file__).parents[3] / "docs" / "images"


def keep(page, name):
    print(page.locator(".verdict").inner_text())
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.thumbnail((1024, 1024), Image.Resampling.LANCZOS)
    picture.save(PICTURES / name, optimize=True)


def show_page(page, daemon):
    with Visit(page, daemon) as visit:
        visit.go("Try a photo")
        visit.gives(CHOOSE, "astronaut.jpg", photos.with_gps(photos.astronaut().crop((0, 0, 452, 340))))
        page.locator(".verdict .outcome").wait_for()
        page.get_by_text("Ready", exact=True).wait_for()
        keep(page, "page.png")


def show_review(user, daemon, photo):
    daemon.configure(review=True)
    photo.write_bytes(photos.with_gps(photos.two_people()))
    user.open("input")
    user.pick(photo)
    review = user.window("review")
    review.set_viewport_size({"width": 1180, "height": 680})
    review.get_by_role("button", name="Face 1:").click()
    review.get_by_role("button", name="Show only this face").click()
    review.locator(".picture:not(.outdated)").get_by_role("button", name="Face 2: Covered").wait_for()
    keep(review, "review.png")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        private_daemon(Path(folder), defaults={}) as daemon,
        Site(Path(folder)) as site,
        sync_playwright() as playwright,
        playwright.chromium.launch_persistent_context(
            Path(folder, "profile"),
            executable_path=os.environ.get("PHOTOVEIL_BROWSER") or shutil.which("chromium"),
            args=[
                f"--disable-extensions-except={SOURCE}",
                f"--load-extension={SOURCE}",
                "--disable-background-networking",
            ],
            viewport={"width": 1280, "height": 800},
        ) as context,
    ):
        context.set_default_timeout(300_000)
        extension = Extension(context, site)
        extension.reset(daemon)
        show_page(context.new_page(), daemon)
        show_review(User(extension.new_tab(), site), daemon, Path(folder, "two.jpg"))


if __name__ == "__main__":
    main()
