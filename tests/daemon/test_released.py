"""What users stored with the first release still opens, and is not protected again.

That release wrote the archive under /tmp/photos: a home, a folder that cloaks in place, an inbox whose copies are
covered, a library after `protect --faces cover`, and in answers.json what its API said of them.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.daemon_process import DaemonProcess, wait_for

ROOT = "/tmp/photos"
PATHS = {
    "folders": ["path"],
    "files": ["path", "folder", "output"],
    "replacements": ["path"],
    "copies": ["target", "source"],
}


def photos_in(root):
    return {path: path.read_bytes() for path in root.rglob("*.jpg")}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("released").resolve()


@pytest.fixture(scope="module")
def daemon(root):
    """Only the paths are changed, to where the archive is unpacked."""
    daemon = DaemonProcess(root)
    shutil.unpack_archive(Path(__file__).with_name("stored-by-0.1.0.zip"), root)
    for file in daemon.home.settings, *daemon.home.vault.rglob("*.json"):
        file.write_text(file.read_text().replace(ROOT, root.as_posix()))
    with closing(sqlite3.connect(daemon.home.root / "folders.sqlite")) as sql, sql:
        for table, columns in PATHS.items():
            for column in columns:
                sql.execute(f"UPDATE {table} SET {column} = CAST(replace({column}, ?, ?) AS BLOB)", (ROOT, str(root)))
    daemon.photos = photos_in(root)
    with daemon:
        yield daemon


def without_new_fields(now, then):
    if isinstance(then, dict):
        return {key: without_new_fields(now[key], value) for key, value in then.items()}
    return [without_new_fields(*pair) for pair in zip(now, then, strict=True)] if isinstance(then, list) else now


def test_the_settings_the_people_and_the_history_open_whole(daemon, root):
    then = json.loads((root / "answers.json").read_text())
    assert daemon.api("GET", "/people").json() == then["/people"]
    jobs, stored = daemon.api("GET", "/jobs").json()["jobs"], then["/jobs"]["jobs"]
    assert without_new_fields(jobs, stored) == stored
    assert all(job["summary"].endswith(f". {job['detail']}") for job in jobs)
    for job in jobs:
        assert job in daemon.api("GET", "/jobs", outcome=job["outcome"]).json()["jobs"]
    assert daemon.api("GET", "/jobs", faces="cover").json()["total"] == 2

    saved = daemon.api("PUT", "/settings", json={}).text.replace(root.as_posix(), ROOT)
    new = (
        "details",
        "face",
        "box",
        "sound",
        "videos",
        "hold_bare_faces",
        "detail",
        "closeness",
        "epsilon",
        "pinned",
        "stand_in",
        "fallback",
        "coarseness",
        "strength_chosen",
    )
    assert (
        json.loads(saved, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k not in new}) == then["/settings"]
    )


def test_no_photo_is_protected_again_and_an_original_comes_back(daemon, root):
    def looked_at():
        with closing(sqlite3.connect(daemon.home.root / "folders.sqlite")) as sql:
            dates = {date for (date,) in sql.execute("SELECT modified_ns FROM files WHERE state = 'done'")}
        return dates == {str((root / name).stat().st_mtime_ns) for name in ("in-place/a.jpg", "inbox/b.jpg")}

    wait_for(looked_at)
    assert json.loads(daemon.cli_here("protect", root / "library", "--faces", "cover", "--json").stdout)["resumed"]
    assert daemon.api("GET", "/jobs").json()["total"] == 3
    assert photos_in(root) == daemon.photos

    daemon.api("POST", "/restore", json={"path": str(root / "in-place")}).raise_for_status()
    assert b"SecretCamera" in (root / "in-place/a.jpg").read_bytes()
