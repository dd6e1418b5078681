"""How fast the page's history opens in Chromium: from the click until its rows and plots are drawn."""

import argparse
import os
import shutil
import statistics

from playwright.sync_api import sync_playwright

from benchmarks.history import fill
from benchmarks.running_daemon import running_daemon, temporary_home, wait_until_warm

OPEN_HISTORY = """async () => {
    const start = performance.now();
    document.querySelector("nav a[href='#/history']").click();
    const drawn = async (selector) => {
        while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
        await new Promise((resolve) => setTimeout(resolve));
        return performance.now() - start;
    };
    return Promise.all([drawn(".jobs tbody tr"), drawn(".chart")]);
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    jobs = parser.parse_args().jobs
    with temporary_home(defaults={"faces": "keep", "retrieval": "keep"}) as home:
        fill(home, jobs)
        with running_daemon(home) as client, sync_playwright() as playwright:
            wait_until_warm(client)
            chromium = os.environ.get("PHOTOVEIL_BROWSER") or shutil.which("chromium")
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            page.goto(client.request("POST", "/sign-in/link")["url"])
            times = []
            for _ in range(5):
                page.get_by_role("link", name="Try a photo").click()
                page.get_by_text("Drop a photo or a video here").wait_for()
                times.append(page.evaluate(OPEN_HISTORY))
                page.get_by_text(f"of {jobs:,}").wait_for()
    rows, plots = map(statistics.median, zip(*times, strict=True))
    print(f"{jobs:,} jobs, median of 5: rows after {rows:.0f} ms, plots after {plots:.0f} ms")


if __name__ == "__main__":
    main()
