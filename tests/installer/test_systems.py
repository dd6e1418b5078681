"""Other systems, as their sources and manuals describe them. None of these tests has met the real one."""

import errno
import json
import os
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from photoveil_daemon.background.notices import folder_notices
from photoveil_daemon.errors import explain
from photoveil_daemon.files import replace
from photoveil_daemon.store import home as homes
from photoveil_installer import autostart, extension
from photoveil_installer.machine import Machine, Python

LINUX, MAC = Machine("linux", "x86_64", (2, 28)), Machine("darwin", "aarch64", (14, 0))
STORE = "PythonSoftwareFoundation.Python.3.13_qbz5n2kfra8p0"


@pytest.fixture
def user(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        (Machine("darwin", "x86_64", (15, 1)), "a Mac with an Intel processor"),
        (Machine("darwin", "aarch64", (13, 6)), "this is macOS 13.6"),
        (Machine("win32", "aarch64"), "Windows on ARM"),
        (Machine("win32", "x86_64", has_visual_cpp=False), "vc_redist.x64.exe"),
        (Machine("linux", "armv7l", (2, 36)), "linux on armv7l"),
        (Machine("linux", "x86_64", (2, 17)), "has glibc 2.17"),
        (Machine("linux", "x86_64"), "Alpine"),
        (Machine("freebsd14", "x86_64"), "freebsd14"),
    ],
)
def test_an_unsupported_machine_is_refused_by_name(machine, words):
    assert words in machine.refusal


def test_windows_without_the_media_feature_pack_is_told_to_add_it(tmp_path, monkeypatch):
    def refusal_with(*names):
        for name in names:
            (tmp_path / "System32" / f"{name}.dll").touch()
        with monkeypatch.context() as windows:
            windows.setattr(sys, "platform", "win32")
            windows.setattr("platform.machine", lambda: "AMD64")
            return Machine.this().refusal

    (tmp_path / "System32").mkdir()
    monkeypatch.setenv("SYSTEMROOT", str(tmp_path))
    assert "Media Feature Pack" in refusal_with("msvcp140", "vcruntime140_1")
    assert refusal_with("mf", "mfplat", "mfreadwrite") is None


def test_supported_machines_and_this_python_are_taken():
    assert [each.refusal for each in (LINUX, MAC, Machine("win32", "x86_64"), Machine.this())] == [None] * 4
    assert Python.this().flaw_on(Machine.this()) is None and Python((3, 14, 2), "x86_64").flaw_on(LINUX) is None


@pytest.mark.parametrize(
    ("python", "words"),
    [
        (Python((3, 15, 0), "aarch64"), "Python 3.15.0"),
        (Python((3, 14, 1), "aarch64"), "Python 3.14.1"),
        (Python((3, 9, 6), "aarch64"), "Python 3.9.6"),
        (Python((3, 13, 0), "x86_64"), "built for x86_64"),
        (Python((3, 13, 0), "aarch64", standard=False), "standard CPython"),
        (Python((3, 13, 0), "aarch64", from_the_store=True), "Microsoft Store"),
    ],
)
def test_a_python_that_does_not_suit_is_told_why(python, words):
    assert words in python.flaw_on(MAC)


def test_no_home_starts_where_the_stores_python_would_delete_it_and_an_old_one_is_still_found(user, monkeypatch):
    usual = user / "AppData/Local/photoveil"
    monkeypatch.setattr(homes, "user_data_path", lambda *_, **__: usual)
    monkeypatch.setattr(sys, "platform", "win32")
    assert homes._usual_root() == usual
    with monkeypatch.context() as store:
        store.setattr(sys, "base_prefix", rf"C:\Program Files\WindowsApps\{STORE}")
        assert homes._usual_root() == user / ".photoveil"
    for root in usual.parent / "Packages" / STORE / "LocalCache/Local/photoveil", user / ".photoveil":
        root.mkdir(parents=True)
        assert homes._usual_root() == root


@pytest.mark.parametrize("reader", ["leaves", "stays", "saves"])
def test_on_windows_a_replacement_waits_for_a_reader_and_never_overwrites_a_newer_file(tmp_path, monkeypatch, reader):
    path, pauses, rename = tmp_path / "a.jpg", [], Path.replace
    path.write_bytes(b"old")

    def refused_while_open(draft, target):
        if reader == "stays" or len(pauses) < 3:
            raise PermissionError(errno.EACCES, "Access is denied")
        rename(draft, target)

    def pause(seconds):
        pauses.append(seconds)
        if reader == "saves":
            path.write_bytes(b"edited")

    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setattr(Path, "replace", refused_while_open)
        windows.setattr(replace.time, "sleep", pause)
        if reader == "leaves":
            replace.write_file(path, b"new", over=replace.stamp_at(path))
        else:
            with pytest.raises(PermissionError if reader == "stays" else replace.Changed):
                replace.write_file(path, b"new", over=replace.stamp_at(path))
    assert path.read_bytes() == {"leaves": b"new", "stays": b"old", "saves": b"edited"}[reader]
    assert list(tmp_path.iterdir()) == [path]


def test_macos_guarded_folders_are_known_and_its_refusal_gets_the_way_to_the_grant(user, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    places = [user / "Desktop/shots", user / "Downloads", Path("/Volumes/card"), user / "Pictures"]
    assert list(map(autostart.needs_grant, places)) == [True, True, True, False]
    problems = [explain(OSError(code, os.strerror(code), "x")) for code in (errno.EPERM, errno.EACCES)]
    guarded, closed = folder_notices([{"path": "x", "problem": problem, "counts": {}} for problem in problems])
    assert f"Full Disk Access add {Path(sys.executable).resolve()}" in guarded.mend and not closed.mend


def test_beside_a_snap_browser_the_extension_lies_in_no_hidden_folder(user, monkeypatch):
    monkeypatch.setattr(extension, "_SNAPS", user)
    hidden = user / ".local/share/photoveil/extension"
    assert extension.usual_place(hidden) == hidden
    (user / "firefox").touch()
    assert extension.usual_place(user / "mine") == user / "mine"
    visible = user / "Photoveil extension"
    assert extension.usual_place(hidden) == visible
    extension.write(visible)
    extension.remove(visible)
    assert not visible.exists()


def test_each_user_submits_an_id_of_their_own_and_keeps_it(tmp_path):
    def id_for(user):
        with ZipFile(extension.write(tmp_path / user).firefox_to_sign) as packed:
            return json.loads(packed.read("manifest.json"))["browser_specific_settings"]["gecko"]["id"]

    assert id_for("one") == id_for("one") != id_for("other")
