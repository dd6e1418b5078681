import hashlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from huggingface_hub import constants

from photoveil import Options, Protector
from photoveil.runtime import model_set
from photoveil_daemon.cli import models as commands
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Settings
from photoveil_models import pack
from photoveil_models.downloads import download, refusal_of
from photoveil_models.errors import ModelError
from photoveil_models.pack import PACK
from photoveil_models.search_models import SEARCH
from tests import photos
from tests.daemon_process import wait_for
from tests.stand_in_hub import stand_in_hub


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with stand_in_hub(monkeypatch, tmp_path / "cache") as hub:
        yield hub


@pytest.fixture
def sface(hub, models_folder):
    """The pack's entry, pinned to a small graph of the same operators that the hub serves."""
    data = hub.files[PACK[1].repo] = (models_folder() / "mine.onnx").read_bytes()
    return replace(PACK[1], bytes=len(data), sha256=hashlib.sha256(data).hexdigest())


def quietly(_):
    pass


def test_a_downloaded_model_is_used_and_later_damage_is_noticed(hub, sface, tmp_path):
    folder, counts = tmp_path / "pack", []
    download([sface], folder, counts.append)
    assert counts[-1] == sface.bytes
    assert "sface" in [model.name for model in Protector(Options(retrieval="keep", pack=folder)).warm()]
    assert sface.state(folder, hashed=True) == "ready"

    hub.asked.clear()
    (folder / "sface.json").write_bytes(b"")
    assert sface.state(folder) == "damaged"
    download([sface], folder, counts.append)
    assert sface.state(folder) == "ready" and not hub.asked
    (folder / sface.file).write_bytes(bytes(sface.bytes))
    assert sface.state(folder, hashed=True) == "damaged"


@pytest.mark.parametrize("ranges", [True, False])
def test_a_download_goes_on_where_an_interruption_or_a_broken_connection_left_it(hub, sface, tmp_path, ranges):
    def interrupt(_):
        raise KeyboardInterrupt

    hub.breaks_after = 40_000
    with pytest.raises(KeyboardInterrupt):
        download([sface], tmp_path / "pack", interrupt)
    had = (tmp_path / "pack/.unfinished" / f"{sface.file}.part").stat().st_size
    hub.ranges, hub.breaks_after = ranges, 40_000 if ranges else None
    download([sface], tmp_path / "pack", quietly)
    starts = range(had, sface.bytes, 40_000) if ranges else [had]
    assert [wanted for _, wanted in hub.asked] == [None, *(f"bytes={start}-" for start in starts)]
    assert sface.state(tmp_path / "pack", hashed=True) == "ready"


def test_two_that_want_a_model_download_it_once(hub, sface, tmp_path):
    hub.open.clear()
    waited = []
    with ThreadPoolExecutor(2) as threads:
        first = threads.submit(download, [sface], tmp_path / "pack", quietly)
        wait_for(lambda: hub.asked)
        second = threads.submit(download, [sface], tmp_path / "pack", waited.append)
        wait_for(lambda: waited)
        hub.open.set()
    assert (first.result(), second.result(), len(hub.asked)) == (None, None, 1)


def test_a_failure_stops_no_other_is_remembered_and_says_how_to_install_by_hand(hub, sface, tmp_path, monkeypatch):
    folder, data = tmp_path / "pack", hub.files.pop(sface.repo)
    hub.files[PACK[0].repo] = b"not the detector"
    for _ in range(2):
        with pytest.raises(
            ModelError, match=r"yunet arrived damaged.*refused .*sface \(HTTP 403\).*models get"
        ) as said:
            download([PACK[0], sface], folder, quietly)
    assert len(hub.asked) == 2 and not list(folder.glob("[!.]*"))
    assert f"save {hub.url}/{sface.repo}/resolve/main/{sface.file} as {folder / sface.file}" in str(said.value)

    (folder / sface.file).write_bytes(data)
    assert refusal_of(sface, folder) is None
    download([sface], folder, quietly)
    assert sface.state(folder) == "ready" and len(hub.asked) == 2

    assert refusal_of(PACK[0], folder)
    later = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: later)
    assert refusal_of(PACK[0], folder) is None


def test_a_hub_that_does_not_answer_is_tried_once_for_all_models(hub, tmp_path, monkeypatch):
    hub.files[PACK[0].repo], hub.breaks_after = b"never arrives", 0
    with pytest.raises(ModelError, match="could not be reached") as said:
        download([*PACK, *SEARCH], tmp_path / "pack", quietly)
    assert len(hub.asked) == 1 and str(said.value).count("\n  save ") == 8
    monkeypatch.setattr(constants, "ENDPOINT", f"{hub.url}/mirror")
    assert refusal_of(PACK[0], tmp_path / "pack") is None


def test_a_model_that_cannot_load_is_tried_once_and_leaves_the_others_in_use(models_folder, monkeypatch):
    folder, tried, load = models_folder(), [], model_set.load_onnx
    (folder / "broken.onnx").write_bytes(b"no graph")
    card = json.loads((folder / "mine.json").read_text())
    (folder / "broken.json").write_text(json.dumps(card | {"file": "broken.onnx"}))
    (folder / "blank.json").touch()
    monkeypatch.setattr(model_set, "load_onnx", lambda name, *rest: tried.append(name) or load(name, *rest))
    for _ in range(2):
        models = model_set.load_models(Options(pack=folder, device="cpu"))
        assert models.recognisers[-1].name == "mine"
        assert [warning.split()[2] for warning in models.warnings] == ["blank", "broken"]
    assert tried == ["broken", "mine"]


def test_the_command_line_fetches_on_first_use_and_says_what_it_lacks(hub, sface, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(pack, "PACK", (PACK[0], sface))
    home = Home(tmp_path)
    commands.fetch_needed(home, Settings(pack=False))
    assert not hub.asked
    commands.fetch_needed(home, Settings())
    assert sface.state(home.pack) == "ready" and "Downloading yunet, sface" in capsys.readouterr().err
    commands.fetch_needed(home, Settings())
    assert len(hub.asked) == 2 and "Working without yunet. The model hub refused" in capsys.readouterr().err


def test_the_first_start_fetches_the_pack_unless_the_user_declines(hub, start_daemon):
    hub.open.clear()
    daemon = start_daemon(pack=True)
    wait_for(lambda: hub.asked)
    listed = daemon.api("GET", "/models").json()
    assert listed["download"]["state"] == "running" and listed["download"]["total"] == 299_623_093
    states = {(model["source"], model["state"]) for model in listed["models"]}
    assert states == {("built in", "ready"), ("pack", "downloading"), ("hub", "missing")}

    assert daemon.api("DELETE", "/models/download").json()["download"]["state"] == "declined"
    hub.open.set()
    daemon.restart()
    wait_for(lambda: daemon.api("GET", "/models").json()["download"]["state"] == "declined")
    assert len(hub.asked) == 1

    daemon.api("POST", "/models/download")
    assert "HTTP 403" in wait_for(lambda: daemon.api("GET", "/models").json()["download"]["message"])
    got = daemon.cli("models", "get")
    assert got.returncode == 1 and "built-in models carry on" in got.stderr and len(hub.asked) == 1 + 3 + 8

    (daemon.home.pack / "yunet.json").write_text("{}")
    verified = daemon.cli("models", "verify")
    assert verified.returncode == 1 and "damaged" in verified.stdout


def test_a_job_waits_for_its_models_outside_the_worker_and_a_refusal_holds_up_no_other(hub, daemon):
    hub.open.clear()
    photo = photos.saved(photos.landscape().reduce(8))

    def protect(**options):
        job = daemon.api("POST", "/protect", data=photo, **options).headers["Photoveil-Job"]
        return daemon.api("GET", f"/jobs/{job}").json()

    with ThreadPoolExecutor(1) as threads:
        hiding = threads.submit(protect, retrieval="hide", job="a" * 24)
        wait_for(lambda: hub.asked and daemon.api("GET", f"/jobs/{'a' * 24}").json()["stage"] == "downloading models")
        assert protect()["status"] == "protected"
        hub.open.set()
    hub.open.clear()
    for job in hiding.result(), protect(retrieval="hide"):
        assert job["reasons"] == ["retrieval_unavailable"] and "HTTP 403" in " ".join(job["warnings"])
    assert [repo for repo, _ in hub.asked] == [model.on_hub.repo for model in SEARCH]

    hub.open.set()
    for name, tries in ("a.jpg", 1), ("b.jpg", 1), ("a.jpg", 2):  # The same again is someone's "try again".
        protect(retrieval="hide", name=name)
        assert len(hub.asked) == tries * len(SEARCH)
