"""A home with every format that the first release stored opens whole, and nothing in it is done again.

That release wrote the archive under /tmp/pictures, with a models folder, a reference set, a split, two people and a
paired extension. It has a folder that cloaks in place, an inbox, a held photo, a library and an upload. answers.json
has what its API said.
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

from photoveil import Options, Protector
from photoveil_daemon.files.replace import stamp_at
from photoveil_daemon.integrity import find_damage
from photoveil_daemon.store import people, validation
from photoveil_daemon.store.split import load_remote
from tests.daemon_process import DaemonProcess, wait_for
from tests.photos import saved, two_people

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


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("upgrade").resolve()


@pytest.fixture(scope="module")
def daemon(root):
    """Only what unpacking changes is put right: paths, dates, and the split's port."""
    daemon = DaemonProcess(root)
    shutil.unpack_archive(Path(__file__).with_name("every-format-of-0.1.0.zip"), root)
    then = json.loads((root / "answers.json").read_text())
    for name, date in then["modified_ns"].items():
        os.utime(root / name, ns=(date, date))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        changes = {ROOT: root.as_posix(), load_remote(daemon.home).url: f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        for file in root / "answers.json", daemon.home.settings, daemon.home.split, *daemon.home.vault.rglob("*.json"):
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
    for route in ("/settings", "/people", "/pairings", "/jobs", "/vault"):
        assert within(daemon.api("GET", route).json(), daemon.then[route]) == daemon.then[route]
    assert daemon.api("GET", "/jobs", token=daemon.then["extension_token"]).json()["total"] == 1
    folders = daemon.api("PUT", "/settings", json={"folders": daemon.then["/settings"]["folders"]}).json()["folders"]
    assert folders and not any(folder["videos"] for folder in folders)
    assert find_damage(daemon.home, thorough=True) == []
    assert {"name": "mine", "role": "check"}.items() <= daemon.api("GET", "/models").json()["models"][-1].items()
    validation.load("index", daemon.home.index)


def test_nothing_is_done_again_and_what_waited_still_can_be_decided(daemon, root):
    def looked_at():
        with closing(sqlite3.connect(daemon.home.folders)) as sql:
            noted = sql.execute("SELECT path, stamp FROM files").fetchall()
        return all(stamp == stamp_at(Path(os.fsdecode(path))) for path, stamp in noted)

    wait_for(looked_at)
    files = daemon.api("GET", "/folders/files", state=",".join(set(daemon.then["states"].values()))).json()["files"]
    files = {Path(file["path"]).relative_to(root).as_posix(): file for file in files}
    assert {name: file["state"] for name, file in files.items()} == daemon.then["states"]
    assert json.loads(daemon.cli_here("protect", root / "library", "--faces", "cover", "--json").stdout)["resumed"]
    assert daemon.api("GET", "/jobs").json()["total"] == daemon.then["/jobs"]["total"]
    assert photos_in(root) == daemon.photos

    upload = (root / "upload.jpg").read_bytes()
    assert daemon.api("POST", "/protect", data=upload, faces="cover").content == upload
    daemon.api("POST", f"/folders/files/{files['review/held.jpg']['id']}/accept").raise_for_status()
    assert (root / "reviewed/held.jpg").read_bytes() in daemon.photos.values()
    cloaked = files["in-place/cloaked.jpg"]
    daemon.api("POST", "/restore", json={"path": cloaked["path"], "job": cloaked["job"]}).raise_for_status()
    assert b"SecretCamera" in (root / "in-place/cloaked.jpg").read_bytes()


def test_the_enrolled_people_are_still_known_in_another_photo(daemon):
    options = Options(faces="keep", retrieval="keep", people=people.for_engine(daemon.home, "cover"))
    faces = Protector(options).protect(saved(ImageOps.mirror(two_people()).reduce(2))).report.faces
    assert [face.person for face in sorted(faces, key=lambda face: face.box) if face.person] == ["Grace", "Me"]
