"""The peak memory and the time of each way by which a video is cleaned, for files of several sizes."""

import argparse
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import requests
from playwright.sync_api import sync_playwright

from benchmarks.running_daemon import PHOTOVEIL, running_daemon, temporary_home
from benchmarks.video import repeated
from photoveil_daemon.access.client import Client
from photoveil_daemon.files.replace import digest_at
from photoveil_installer.extension import SOURCE

FORM = b'<form method=post enctype=multipart/form-data><input type=file name=f onchange="form.submit()"></form>'


class Site(BaseHTTPRequestHandler):
    """Answers an upload with the number of its bytes."""

    def do_GET(self, body: bytes = FORM) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        size, read = int(self.headers["Content-Length"]), 0
        while read < size and (piece := self.rfile.read(min(1 << 20, size - read))):
            read += len(piece)
        self.do_GET(f"<output>{read}</output>".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def measured(way: str, only: str = "photoveil_daemon") -> Iterator[None]:
    """The resident memory of our child processes that have `only` in their command, summed."""
    sums, done, began = [0], threading.Event(), time.perf_counter()

    def sample() -> None:
        while not done.wait(0.2):
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                sums.append(sum(each.memory_info().rss for each in children if only in " ".join(each.cmdline())))

    threading.Thread(target=sample, daemon=True).start()
    yield
    done.set()
    print(f"  {way}: {max(sums) / 1e6:.0f} MB, {time.perf_counter() - began:.1f} s", flush=True)


def by_api(client: Client, video: Path, target: Path) -> None:
    url, headers = f"http://127.0.0.1:{client.port}/api/v1/protect", {"Authorization": f"Bearer {client.token}"}
    with requests.Session() as session, video.open("rb") as body, target.open("wb") as file:
        session.trust_env = False
        answer = session.post(url, body, headers=headers, stream=True)
        answer.raise_for_status()
        file.writelines(answer.iter_content(1 << 20))


def by_folder(client: Client, video: Path, folder: Path) -> None:
    client.request("POST", "/folders", {"path": str(folder), "create": True, "settle": 0.2})
    shutil.copy(video, folder)
    while not (counts := client.request("GET", "/folders")["folders"][0]["counts"]):
        time.sleep(0.5)
    assert counts == {"done": 1}, counts
    client.request("POST", "/restore", {"path": str(folder)})
    assert digest_at(folder / video.name) == digest_at(video)


def by_extension(client: Client, video: Path, profile: Path) -> int:
    os.environ["PLAYWRIGHT_DISABLE_SERVICE_WORKER_NETWORK"] = "1"  # or Playwright copies the worker's requests
    browser = os.environ.get("PHOTOVEIL_BROWSER") or shutil.which("chromium")
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--load-extension={SOURCE}"]
    flags += [f"--disable-extensions-except={SOURCE}"]
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Site) as site,
        sync_playwright() as playwright,
        playwright.chromium.launch_persistent_context(profile, executable_path=browser, args=flags) as context,
    ):
        threading.Thread(target=site.serve_forever, daemon=True).start()
        worker = (context.service_workers or [context.wait_for_event("serviceworker")])[0]
        pairing = {"daemonUrl": f"http://127.0.0.1:{client.port}", "token": client.token}
        worker.evaluate("pairing => chrome.storage.local.set(pairing)", pairing)
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        with measured("extension, all of the browser's processes", only="chrom"):
            with page.expect_file_chooser() as chooser:
                page.click("input")
            chooser.value.set_files(video, timeout=0)
            received = int(page.inner_text("output", timeout=0))
        site.shutdown()
        return received


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="an MP4, which is repeated")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 2500])
    asked = parser.parse_args()
    for megabytes in asked.megabytes:
        with (
            tempfile.TemporaryDirectory() as name,
            temporary_home(defaults={"faces": "keep", "retrieval": "keep"}) as home,
        ):
            folder, video = Path(name), Path(name, "large.mp4")
            repeated(asked.clip, video, megabytes * 10**6)
            print(f"{video.stat().st_size / 1e6:,.0f} MB", flush=True)
            with measured("command line, with its worker"):
                environment = os.environ | {"PHOTOVEIL_HOME": str(home.root)}
                subprocess.run([*PHOTOVEIL, "protect", video], env=environment, check=True, capture_output=True)
            (copy := video.with_stem("large.protected")).unlink()
            with running_daemon(home) as client:
                with measured("API, the daemon with its workers"):
                    by_api(client, video, copy)
                with measured("folder, in place and restored, the same"):
                    by_folder(client, video, folder / "watched")
                assert by_extension(client, video, folder / "profile") > copy.stat().st_size
            assert not any(home.scratch.iterdir())


if __name__ == "__main__":
    main()
