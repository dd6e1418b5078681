"""A run tells nobody anything, and leaves nothing behind outside Photoveil's own folders."""

import json
import os
import re
import select
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from photoveil_models.catalogue import catalogue
from tests import photos
from tests.daemon_process import PHOTOVEIL
from tests.stand_in_hub import stand_in_hub

ROOT = Path(__file__).parents[1]

# Every Python of the run imports this as it starts. It logs what the process does, and lets it reach only the hub.
SITECUSTOMIZE = """
import json, os, sys

log = os.open(os.environ["AUDIT_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
hub = "127.0.0.1", int(os.environ["HF_ENDPOINT"].rpartition(":")[2])

def note(kind, value):
    os.write(log, json.dumps([kind, value], default=str).encode() + b"\\n")

def reaches(address):
    note("address", address)
    if address != hub:
        raise PermissionError(f"{address} is not the hub")

def audit(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and args[1]:
        reaches(args[1])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"):
        reaches(args[:2])
    elif event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and not isinstance(args[0], int):
        note("write", os.path.abspath(os.fsdecode(args[0])))
    elif event == "import" and args[0] == "onnxruntime":
        note("ORT_DISABLE_TELEMETRY", os.environ.get("ORT_DISABLE_TELEMETRY"))

sys.addaudithook(audit)
"""


def users_environment():
    """Without what this process has set to keep its own libraries quiet."""
    ours = r"ORT_.*|HF_.*|PHOTOVEIL_HOME|DO_NOT_TRACK|CI|.*_PROXY|TORCH.*"
    return {name: value for name, value in os.environ.items() if not re.fullmatch(ours, name, re.IGNORECASE)}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A new user's first `photoveil protect`, with no settings."""
    folder = tmp_path_factory.mktemp("privacy").resolve()
    user, log = folder / "user", folder / "audit.log"
    (folder / "sitecustomize.py").write_text(SITECUSTOMIZE)
    variables = ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP", "XDG_RUNTIME_DIR"]
    variables += [f"XDG_{kind}_HOME" for kind in ("DATA", "CONFIG", "CACHE", "STATE")]
    places = {name: user / name for name in (*variables, "PHOTOVEIL_HOME", "HF_HUB_CACHE", "photos")}
    for place in places.values():
        place.mkdir(parents=True)
    (places["photos"] / "me.jpg").write_bytes(photos.with_gps(photos.head()))
    with (
        pytest.MonkeyPatch.context() as patch,
        stand_in_hub(patch, places["HF_HUB_CACHE"]) as hub,
        socket.create_server(("127.0.0.1", 0)) as proxy,  # Native code is not audited, but its web clients come here.
    ):
        environment = users_environment() | {name: str(place) for name, place in places.items()}
        environment |= dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{proxy.getsockname()[1]}")
        environment |= {"no_proxy": "127.0.0.1", "HF_ENDPOINT": hub.url, "AUDIT_LOG": str(log)}
        environment["PYTHONPATH"] = os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])
        command = [*PHOTOVEIL, "protect", "me.jpg", "--json"]
        done = subprocess.run(command, env=environment, cwd=places["photos"], capture_output=True, text=True)
        proxy_was_called = bool(select.select([proxy], [], [], 0)[0])
    assert done.returncode in (0, 3) and '"cloak"' in done.stdout, done.stdout + done.stderr
    events = [json.loads(line) for line in log.read_text().splitlines()]
    return SimpleNamespace(
        user=user,
        places=places,
        hub=hub,
        output=json.loads(done.stdout)["output"],
        proxy_was_called=proxy_was_called,
        logged=lambda wanted: [value for kind, value in events if kind == wanted],
    )


def test_a_run_connects_to_nothing_but_the_model_hub_and_only_for_models(run):
    assert {tuple(address) for address in run.logged("address")} == {run.hub.server_address}
    assert {repo for repo, _ in run.hub.asked} <= {card.repo for card in catalogue().values()}
    assert not run.proxy_was_called


def test_a_run_leaves_nothing_outside_its_own_folders_but_the_copy(run):
    own = [run.places["PHOTOVEIL_HOME"], run.places["HF_HUB_CACHE"]]
    left = {path for path in run.user.rglob("*") if not any(map(path.is_relative_to, own))} - {*run.places.values()}
    assert left == {run.places["photos"] / name for name in ("me.jpg", run.output)}


def test_a_run_opens_no_file_elsewhere_for_writing(run):
    allowed = [*(run.places[name] for name in ("PHOTOVEIL_HOME", "HF_HUB_CACHE", "photos", "TMPDIR")), os.devnull]
    written = [Path(path) for path in run.logged("write") if "__pycache__" not in path]
    assert written and [path for path in written if not any(map(path.is_relative_to, allowed))] == []


def test_a_run_switches_onnx_runtimes_telemetry_off_before_it_imports_it(run):
    assert set(run.logged("ORT_DISABLE_TELEMETRY")) == {"1"}


def test_so_does_each_package_that_imports_onnx_runtime_itself_or_through_rapidocr():
    """Python runs a package's `__init__` before any of its modules, so that covers every way in."""
    packages = [
        path.parent
        for pattern in ("*/photoveil*", "training", "benchmarks")
        for path in ROOT.glob(f"{pattern}/__init__.py")
    ]
    imports_it = re.compile(r"^\s*(from|import) (onnxruntime|rapidocr)\b", re.MULTILINE)
    names = [
        each.name for each in packages if any(imports_it.search(path.read_text("utf-8")) for path in each.rglob("*.py"))
    ]
    assert "photoveil_models" in names
    for name in names:
        code = f"import {name}, os, sys; print(os.environ.get('ORT_DISABLE_TELEMETRY'), 'onnxruntime' in sys.modules)"
        printed = subprocess.check_output([sys.executable, "-c", code], env=users_environment(), cwd=ROOT, text=True)
        assert printed.split() == ["1", "False"], name
