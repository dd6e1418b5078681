"""Run by a Python that has Photoveil installed, away from the checkout: python installed.py PHOTO_OF_ONE_FACE."""

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import photoveil_daemon
from photoveil_daemon.access.client import connect
from photoveil_daemon.store.home import Home

CHECKOUT = Path(__file__).resolve().parent.parent
COMMAND = Path(sys.executable).with_name("photoveil")


def files_in(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def check_protect(photo: Path, out: Path) -> None:
    options = ["--strength", "strong", "--seed", "0", "--json"]
    done = subprocess.run([COMMAND, "protect", photo, "--out", out, *options], stdout=subprocess.PIPE, check=False)
    report = json.loads(done.stdout)
    print(report["summary"])
    assert [(face["action"], face["verdict"]) for face in report["faces"]] == [("cloak", "hidden")], report
    assert "location" in report["removed_metadata"], report
    assert b"Exif" not in (out / photo.name).read_bytes()


def check_daemon(home: Home) -> None:
    with subprocess.Popen([COMMAND, "serve", "--no-open", "--port", "0"]) as daemon:
        try:
            deadline = time.monotonic() + 120
            while not (client := connect(home)):
                assert daemon.poll() is None and time.monotonic() < deadline, "the daemon did not start"
                time.sleep(0.2)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            page = files_in(CHECKOUT / "daemon/photoveil_daemon/web")
            page |= {f"shared/{name}": content for name, content in files_in(CHECKOUT / "extension/shared").items()}
            for name, content in (page | {"": page["index.html"]}).items():
                assert direct.open(f"http://127.0.0.1:{client.port}/{name}").read() == content, name
            written = files_in(Path(client.request("POST", "/extension")["folder"]))
        finally:
            daemon.terminate()
    source = files_in(CHECKOUT / "extension")
    assert {name for name in source if name.endswith((".js", ".html", ".css", ".png", ".json"))} <= set(written)
    assert written.items() <= source.items()
    print(f"It serves the page's {len(page)} files, and writes the extension's {len(written)}.")


assert Path(photoveil_daemon.__file__).is_relative_to(sys.prefix), photoveil_daemon.__file__
with tempfile.TemporaryDirectory() as scratch:
    os.environ["PHOTOVEIL_HOME"] = f"{scratch}/home"
    subprocess.run([COMMAND, "models", "decline"], check=True)
    check_protect(Path(sys.argv[1]), Path(scratch, "out"))
    check_daemon(Home.find())
