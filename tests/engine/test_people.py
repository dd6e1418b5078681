import json
from urllib.parse import quote

import pytest
from typer.testing import CliRunner

from photoveil import Person
from photoveil_daemon.cli import app
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store import people
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Overrides, Settings, engine_options
from tests import photos
from tests.daemon.conftest import worker_calls  # noqa: F401


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PHOTOVEIL_HOME", str(tmp_path / "home"))
    return Home.find()


def enroll(*args):
    return CliRunner().invoke(app, ["enroll", *map(str, args)], catch_exceptions=False).stdout


@pytest.mark.usefixtures("worker_calls")
def test_enrol_list_and_forget_keep_only_embeddings(home, tmp_path):
    photo = tmp_path / "me.jpg"
    photo.write_bytes(photos.saved(photos.hopper()))
    enroll("Zoë", photo, photo, "--action", "cover")
    assert enroll("list") == "Zoë: cover, from 2 photo(s)\n"
    stored = json.loads(home.people.read_bytes())["people"]["Zoë"]
    assert set(stored) == {"action", "photos", "embeddings"}
    assert [len(embedding) for embedding in stored["embeddings"].values()] == [128, 128, 256, 256, 256]
    enroll("forget", "Zoë")
    assert enroll("list") == "Nobody is enrolled.\n"
    with pytest.raises(DaemonError, match="Nobody named"):
        enroll("forget", "Zoë")


def test_further_photos_are_averaged_in(home):
    people.add(home, Person("Me", {"net": (1.0, 0.0)}), 3)
    assert people.add(home, Person("Me", {"net": (0.0, 1.0)}), 1).embeddings == {"net": (0.75, 0.25)}


def test_version_1_opens_and_a_later_one_is_left_alone(home):
    stored = '{"version": 1, "people": {"Me": {"action": "keep", "photos": 1, "embeddings": {"net": [0.5]}}}}'
    home.people.write_text(stored)
    assert engine_options(home, Settings()).people == (Person("Me", {"net": (0.5,)}, "keep"),)
    home.people.write_text(later := stored.replace('"version": 1', '"version": 2'))
    with pytest.raises(DaemonError, match="newer Photoveil"):
        people.forget(home, "Me")
    assert home.people.read_text() == later


@pytest.mark.parametrize(
    ("asked", "actions"),
    [
        ({}, ["keep", "cloak", "anonymize", "cover"]),
        ({"faces": "cloak"}, ["cloak", "cloak", "anonymize", "cover"]),
        ({"faces": "anonymize"}, ["anonymize", "anonymize", "anonymize", "cover"]),
        ({"preset": "high-risk"}, ["cover"] * 4),
        ({"faces": "keep"}, []),
    ],
)
def test_a_request_can_strengthen_a_persons_action(home, asked, actions):
    for action in ("keep", "cloak", "anonymize", "cover"):
        people.add(home, Person(action, {}), 1, action)
    assert [person.action for person in engine_options(home, Settings(), Overrides(**asked)).people] == actions


def test_someone_enrolled_on_the_page_gets_their_own_action(daemon):
    daemon.configure(defaults={"faces": "cover", "retrieval": "keep"})
    name = "<b>{Zoë}/?"
    path = f"/people/{quote(name, safe='')}"
    assert daemon.api("POST", f"{path}/photos", data=photos.saved(photos.landscape())).json()["code"] == "no_face"
    assert daemon.api("POST", f"{path}/photos", data=photos.saved(photos.hopper())).ok
    assert daemon.api("PUT", path, json={"action": "keep"}).ok
    assert daemon.api("GET", "/people").json() == {"people": [{"name": name, "action": "keep", "photos": 1}]}
    job = daemon.api("POST", "/protect", data=photos.saved(photos.two_people())).headers["Photoveil-Job"]
    assert [face["action"] for face in daemon.api("GET", f"/jobs/{job}").json()["faces"]] == ["cover", "keep"]
    assert daemon.api("DELETE", path).ok and daemon.api("DELETE", path).status_code == 404
