import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from photoveil import Options, Protector
from photoveil_models.errors import ModelError
from photoveil_models.pack import PACK, download
from tests.daemon_process import wait_for


@pytest.fixture
def hub(monkeypatch):
    """Serves `files` by name, and refuses the rest."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.path)
            server.open.wait(60)
            content = server.files.get(self.path.rpartition("/")[2], b"")
            self.send_response(200 if content else 403)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.open = {}, [], threading.Event()
        server.open.set()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.open.set()
        server.shutdown()


@pytest.fixture
def sface(hub, models_folder):
    """The pack's entry, pinned to a small graph of the same operators that the hub serves."""
    data = hub.files[PACK[1].file] = (models_folder() / "mine.onnx").read_bytes()
    return replace(PACK[1], bytes=len(data), sha256=hashlib.sha256(data).hexdigest())


def test_a_downloaded_model_is_used_and_later_damage_is_noticed(hub, sface, tmp_path):
    folder, counts = tmp_path / "pack", []
    download([sface], folder, counts.append)
    assert counts[-1] == sface.bytes
    assert "/opencv/face_recognition_sface/resolve/main/face_recognition_sface_2021dec.onnx" in hub.asked
    assert "sface" in [model.name for model in Protector(Options(retrieval="keep", pack=folder)).warm()]
    assert sface.state(folder, hashed=True) == "ready"

    hub.asked.clear()
    (folder / "sface.json").write_bytes(b"")
    assert sface.state(folder) == "damaged"
    download([sface], folder, counts.append)
    assert sface.state(folder) == "ready" and not hub.asked
    (folder / sface.file).write_bytes(bytes(sface.bytes))
    assert sface.state(folder, hashed=True) == "damaged"


def test_a_damaged_or_refused_download_leaves_nothing_and_stops_no_other(hub, sface, tmp_path):
    hub.files[PACK[0].file] = b"not the detector"
    with pytest.raises(ModelError, match=r"yunet arrived damaged.*refused auraface \(HTTP 403\).*models get"):
        download([PACK[0], PACK[2], sface], tmp_path / "pack", lambda _: None)
    assert {path.name for path in (tmp_path / "pack").iterdir()} - {".lock"} == {sface.file, "sface.json"}


def test_the_first_start_fetches_the_pack_unless_the_user_declines(hub, start_daemon):
    hub.open.clear()
    daemon = start_daemon(pack=True)
    wait_for(lambda: hub.asked)
    listed = daemon.api("GET", "/models").json()
    assert listed["download"]["state"] == "running" and listed["download"]["total"] == 299_623_093
    assert [model["state"] for model in listed["models"]] == ["ready"] * 3 + ["downloading"] * 3

    assert daemon.api("DELETE", "/models/download").json()["download"]["state"] == "declined"
    hub.open.set()
    daemon.restart()
    wait_for(lambda: daemon.api("GET", "/models").json()["download"]["state"] == "declined")
    assert len(hub.asked) == 1

    daemon.api("POST", "/models/download")
    assert "HTTP 403" in wait_for(lambda: daemon.api("GET", "/models").json()["download"]["message"])
    daemon.stop()
    got = daemon.cli("models", "get")
    assert got.returncode == 1 and "built-in models carry on" in got.stderr


def test_verify_fails_on_a_damaged_file(daemon):
    assert daemon.cli("models", "verify").returncode == 0
    daemon.home.pack.mkdir()
    (daemon.home.pack / "yunet.json").write_text("{}")
    (daemon.home.pack / PACK[0].file).write_bytes(bytes(PACK[0].bytes))
    verified = daemon.cli("models", "verify")
    assert verified.returncode == 1 and "damaged" in verified.stdout
