"""A home of each released commit opens whole, and the upgrade alone does nothing again.

Each commit wrote its archive under /tmp/pictures, with two people and a paired extension. It has a folder that cloaks
in place, an inbox, a held photo, a library and an upload. answers.json has what its API said. The first also has a
models folder, a reference set and a split, and the second a Live Photo.
"""

import json
import os
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from PIL import ImageOps

from photoveil.report import METHOD_VERSION, Report
from photoveil_daemon.background.integrity import find_damage
from photoveil_daemon.files.replace import stamp_at
from photoveil_daemon.store import people
from photoveil_daemon.store.history import Entry
from photoveil_daemon.store.settings import validation
from photoveil_daemon.store.split import load_remote
from photoveil_daemon.watching.records.states import TABLE
from photoveil_daemon.watching.records.store import Store
from tests.daemon.conftest import job_of, opened
from tests.daemon_process import DaemonProcess, wait_for
from tests.photos import head, hopper, saved, two_people

ROOT = "/tmp/pictures"
PATHS = {
    "folders": ["path"],
    "files": ["path", "folder", "output"],
    "restored": ["path"],
    "replacements": ["path"],
    "copies": ["target", "source"],
}


def photos_in(root):
    return {path: path.read_bytes() for path in root.rglob("*.jpg")}


def within(now, then):
    """`now` without the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: within(now[key], value) for key, value in then.items() if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return [within(*pair) for pair in zip(now, then, strict=True)]
    return now


@pytest.fixture(scope="module", params=["dbc4ab8", "c2756ca"])
def root(request, tmp_path_factory):
    return tmp_path_factory.mktemp(request.param, numbered=False).resolve()


@pytest.fixture(scope="module")
def daemon(root):
    """Only what unpacking changes is put right: paths, dates, and the split's port."""
    daemon = DaemonProcess(root)
    shutil.unpack_archive(Path(__file__).with_name(f"home-{root.name}.zip"), root)
    then = json.loads((root / "answers.json").read_text())
    for name, date in then["modified_ns"].items():
        os.utime(root / name, ns=(date, date))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        changes = {ROOT: root.as_posix()}
        if remote := load_remote(daemon.home):
            changes[remote.url] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        for file in (
            root / "answers.json",
            daemon.home.settings,
            *daemon.home.root.glob("split.json"),
            *daemon.home.vault.rglob("*.json"),
        ):
            for old, new in changes.items():
                file.write_text(file.read_text().replace(old, new))
        with closing(sqlite3.connect(daemon.home.folders)) as sql, sql:
            for table, columns in PATHS.items():
                for name in columns:
                    sql.execute(f"UPDATE {table} SET {name} = CAST(replace({name}, ?, ?) AS BLOB)", (ROOT, str(root)))
            # Unpacking gives each file a new stamp, which an upgrade does not.
            for (path,) in sql.execute("SELECT path FROM files WHERE state = 'failed'").fetchall():
                sql.execute("UPDATE files SET stamp = ? WHERE path = ?", (stamp_at(Path(os.fsdecode(path))), path))
        with closing(sqlite3.connect(daemon.home.history)) as sql, sql:
            sql.execute("UPDATE details SET job = replace(job, ?, ?)", (ROOT, root.as_posix()))
            sql.execute("UPDATE jobs SET search = replace(search, ?, ?)", (ROOT, root.as_posix().casefold()))
        daemon.then, daemon.photos = json.loads((root / "answers.json").read_text()), photos_in(root)
        with daemon:
            yield daemon


def test_everything_opens_whole(daemon):
    then = daemon.then | {"/settings": daemon.then["/settings"] | {"version": 2}}
    if then["/settings"].get("hold_bare_faces") == "high-risk":  # That was the default.
        then["/settings"]["hold_bare_faces"] = "always"
    for route in ("/settings", "/people", "/pairings", "/jobs", "/vault"):
        assert within(daemon.api("GET", route).json(), then[route]) == then[route]
    assert daemon.api("GET", "/jobs", token=then["extension_token"]).json()["total"] == 1
    folders = daemon.api("PUT", "/settings", json={}).json()["folders"]
    assert [each["videos"] for each in folders] == [each.get("videos", False) for each in then["/settings"]["folders"]]
    assert find_damage(daemon.home, thorough=True) == []
    if then["/settings"]["models"]:
        assert {"name": "mine", "role": "check"}.items() <= daemon.api("GET", "/models").json()["models"][-1].items()
        validation.load("index", daemon.home.index)


def test_old_jobs_have_all_that_a_new_one_has(daemon):
    jobs = {job["name"]: job for job in daemon.api("GET", "/jobs").json()["jobs"]}
    for job in jobs.values():
        assert job.keys() >= {*Report().to_dict(), *Entry(source="cli").to_dict()} and job["method_version"] == 1
        assert job["summary"].endswith(job["detail"]) and [note["message"] for note in job["notes"]] == job["warnings"]
        assert job in daemon.api("GET", "/jobs", outcome=job["outcome"]).json()["jobs"]
    assert [jobs[name]["tone"] for name in ("covered.jpg", "cut.jpg")] == ["good", "bad"]
    assert "can be reversed" in jobs["covered.jpg"]["notes"][0]["message"]
    if live := jobs.get("a.jpg"):
        assert [note["code"] for note in live["notes"]] == ["film"]
        with closing(Store(daemon.home)) as store:
            photo = store.of_job(live["id"])
        assert (photo.message, photo.film_note) == (live["summary"], live["warnings"][0])


def files_at_rest(daemon, root):
    def looked_at():
        with closing(sqlite3.connect(daemon.home.folders)) as sql:
            noted = sql.execute("SELECT path, stamp FROM files").fetchall()
        return all(stamp == stamp_at(Path(os.fsdecode(path))) for path, stamp in noted)

    wait_for(looked_at)
    files = daemon.api("GET", "/folders/files", state=",".join(TABLE)).json()["files"]
    return {Path(file["path"]).relative_to(root).as_posix(): file for file in files}


def test_no_watched_photo_is_done_again_and_what_waited_still_can_be_decided(daemon, root):
    files = files_at_rest(daemon, root)
    assert {name: file["state"] for name, file in files.items()} == daemon.then["states"]
    assert daemon.api("GET", "/jobs").json()["total"] == daemon.then["/jobs"]["total"]
    assert photos_in(root) == daemon.photos
    daemon.api("POST", f"/folders/files/{files['review/held.jpg']['id']}/accept").raise_for_status()
    assert (root / "reviewed/held.jpg").read_bytes() in daemon.photos.values()


def test_an_old_cover_meets_its_options_still_though_the_people_and_the_models_are_newer(daemon, root):
    before = files_at_rest(daemon, root)["inbox/covered.jpg"]
    daemon.api("POST", "/folders", json={"path": str(root / "inbox"), "existing": True}).raise_for_status()
    after = files_at_rest(daemon, root)["inbox/covered.jpg"]
    assert after["id"] != before["id"] and (after["state"], after["job"]) == ("done", before["job"])


def test_an_old_cover_is_passed_on_and_an_old_cloak_is_neither_cloaked_again_nor_called_protected(daemon, root):
    upload, cloaked = (root / "upload.jpg").read_bytes(), (root / "in-place/cloaked.jpg").read_bytes()
    assert daemon.api("POST", "/protect", data=upload, faces="cover").content == upload
    for faces, outcome in ("cloak", "needs_a_look"), ("keep", "cleaned"), ("cloak", "needs_a_look"):
        answer = daemon.api("POST", "/protect", data=cloaked, faces=faces)
        job = job_of(daemon, answer)
        assert opened(answer.content).tobytes() == opened(cloaked).tobytes()
        assert job["outcome"] == outcome and "hidden" not in [face["verdict"] for face in job["faces"]]
    assert "older_method" in [note["code"] for note in job["notes"]]


def test_a_crop_of_an_old_cloak_is_known_by_what_the_old_history_holds(daemon, root):
    if root.name == "dbc4ab8":
        pytest.skip("That release kept no fingerprints.")
    cloaked = opened((root / "in-place/cloaked.jpg").read_bytes())
    crop = saved(cloaked.crop((11, 6, cloaked.width - 4, cloaked.height - 9)), "PNG")
    answer = daemon.api("POST", "/protect", data=crop, faces="cloak", retrieval="keep")
    assert [(face["action"], face["verdict"]) for face in job_of(daemon, answer)["faces"]] == [
        ("keep", "protected_before")
    ]
    assert opened(answer.content).tobytes() == opened(crop).tobytes()


def test_a_library_gets_new_copies_once_and_an_original_comes_back(daemon, root):
    runs = [json.loads(daemon.cli_here("protect", root / "library", "--faces", "cover", "--json").stdout) for _ in "12"]
    assert [(run["resumed"], run["method_version"]) for run in runs] == [
        (False, METHOD_VERSION),
        (True, METHOD_VERSION),
    ]
    assert len(list((root / "library").iterdir())) == 2
    cloaked = files_at_rest(daemon, root)["in-place/cloaked.jpg"]
    daemon.api("POST", "/restore", json={"path": cloaked["path"], "job": cloaked["job"]}).raise_for_status()
    assert b"SecretCamera" in (root / "in-place/cloaked.jpg").read_bytes()


def test_the_enrolled_people_are_still_known_and_get_their_action_also_after_a_further_photo(daemon):
    def faces_in(photo):
        job = job_of(daemon, daemon.api("POST", "/protect", data=saved(photo)))
        faces = sorted(job["faces"], key=lambda face: face["box"])
        return [(face["person"] or face["maybe"], face["action"]) for face in faces]  # old nets may leave a doubt

    assert json.loads(daemon.home.people.read_bytes())["version"] == 2
    stored = people.load_people(daemon.home)["Me"].embeddings
    assert {"photoveil-student-a", "photoveil-student-b", "photoveil-attributes"} <= stored.keys()
    assert not {"photoveil-bottleneck", "photoveil-dense"} & stored.keys()
    daemon.configure(defaults={"faces": "keep", "retrieval": "keep"})
    for name, action in ("Me", "soften"), ("Grace", "cover"):
        daemon.api("PUT", f"/people/{name}", json={"action": action}).raise_for_status()
    mirrored, expected = ImageOps.mirror(two_people()), [("Grace", "cover"), ("Me", "soften")]
    assert faces_in(mirrored.reduce(2)) == expected

    assert daemon.api("POST", "/people/Me/photos", data=saved(hopper())).json()["code"] == "different_people"
    daemon.api("POST", "/people/Me/photos", data=saved(head())).raise_for_status()
    assert people.load_people(daemon.home)["Me"].embeddings["photoveil-attributes"] == stored["photoveil-attributes"]
    assert faces_in(mirrored.reduce(3)) == expected
