"""What the browser extension costs: on a 10 MB upload, beyond the daemon's own time, and on a page with no upload."""

import argparse
import io
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from timeit import timeit

import numpy as np
from PIL import Image
from playwright.sync_api import BrowserContext, sync_playwright

from benchmarks.running_daemon import running_daemon, temporary_home
from photoveil_installer.extension import SOURCE

SITE = "http://site.test/"
PAGE = """<!doctype html><input type="file" onchange="this.files[0].arrayBuffer().then(() => arrived(Date.now()))">
<script>const arrival = new Promise((resolve) => { window.arrived = resolve })</script>"""
LOADED = "() => performance.getEntriesByType('navigation')[0].domComplete"
CLICKS = """() => {
  const started = performance.now();
  for (let n = 0; n < 1000; n++) document.body.dispatchEvent(new MouseEvent("click", {bubbles: true}));
  return (performance.now() - started) / 1000;
}"""


def noisy_photo(megabytes: float) -> bytes:
    side = round((megabytes * 1e6 / 1.18) ** 0.5)  # noise takes about 1.18 bytes a pixel
    pixels = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=95)
    return file.getvalue()


def median(runs: int, measure: Callable[[], float]) -> float:
    measure()
    return statistics.median(measure() for _ in range(runs))


def browse(context: BrowserContext, photo: Path, runs: int) -> dict[str, float]:
    """Milliseconds."""
    page = context.new_page()
    page.route(SITE, lambda route: route.fulfill(body=PAGE, content_type="text/html"))

    def loaded(expression: str) -> float:
        page.goto(SITE)
        return page.evaluate(expression)

    def upload() -> float:
        page.goto(SITE)
        with page.expect_file_chooser() as chooser:
            page.click("input")
        started = time.time() * 1000
        chooser.value.set_files(photo)
        return page.evaluate("() => arrival") - started

    return {
        "loading a page": median(runs * 3, lambda: loaded(LOADED)),
        "a click": median(runs, lambda: loaded(CLICKS)),
        "from the pick until the page has read the photo": median(runs, upload),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--megabytes", type=float, default=10)
    asked = parser.parse_args()
    # Or Playwright copies each request of the extension's worker, photo and all, and that is what gets timed.
    os.environ["PLAYWRIGHT_DISABLE_SERVICE_WORKER_NETWORK"] = "1"
    with (
        tempfile.TemporaryDirectory() as folder,
        temporary_home(defaults={"faces": "keep", "retrieval": "keep"}) as home,
        running_daemon(home) as client,
        sync_playwright() as playwright,
    ):
        photo = Path(folder, "photo.jpg")
        photo.write_bytes(data := noisy_photo(asked.megabytes))

        def launch(profile: str, *args: str) -> BrowserContext:
            return playwright.chromium.launch_persistent_context(
                Path(folder, profile),
                executable_path=os.environ.get("PHOTOVEIL_BROWSER") or shutil.which("chromium"),
                args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", *args],
            )

        with launch("without") as context:
            without = browse(context, photo, asked.runs)
        with launch("with", f"--disable-extensions-except={SOURCE}", f"--load-extension={SOURCE}") as context:
            worker = (context.service_workers or [context.wait_for_event("serviceworker")])[0]
            pairing = {"daemonUrl": f"http://127.0.0.1:{client.port}", "token": home.token.read_text()}
            worker.evaluate("pairing => chrome.storage.local.set(pairing)", pairing)
            with_it = browse(context, photo, asked.runs)
        daemon = median(asked.runs, lambda: timeit(lambda: client.protect(data), number=1) * 1000)
    print(f"{len(data) / 1e6:.1f} MB, metadata only, medians in ms")
    for name in without:
        print(f"{name}: {without[name]:.3f} without, {with_it[name]:.3f} with, {with_it[name] - without[name]:+.3f}")
    print(f"of the last, the daemon takes {daemon:.0f} when the photo is posted to it directly")


if __name__ == "__main__":
    main()
