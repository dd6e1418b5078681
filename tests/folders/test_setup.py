import json
import os
import subprocess

import pytest
from typer.testing import CliRunner

from photoveil_daemon.cli import app
from photoveil_daemon.files.synced import sync_service
from tests.daemon_process import PHOTOVEIL, wait_for
from tests.folders.watched import is_clean, photo


def test_the_commands_add_list_and_remove_a_folder_while_the_daemon_runs(folder):
    cli, old = folder.daemon.cli_here, folder.drop("old.jpg")
    added = cli("folders", "add", folder.path, "--settle", 0.05).stdout
    assert "already holds 1 photo" in added and "--existing" in added and "plain originals" in added
    folder.drop("new.jpg")
    folder.until("new.jpg")
    assert "1 done; 1 there before" in cli("folders", "list").stdout
    assert cli("folders", "remove", folder.path).returncode == 0
    assert folder.daemon.api("GET", "/folders").json() == {"folders": []}
    assert is_clean(folder / "new.jpg") and (folder / "old.jpg").read_bytes() == old


def test_the_command_changes_only_what_it_names_of_a_watched_folder(tmp_path, monkeypatch):
    def add(*flags):
        assert CliRunner().invoke(app, ["folders", "add", str(tmp_path / "in"), *flags]).exit_code == 0
        listed = json.loads(CliRunner().invoke(app, ["folders", "list", "--json"]).stdout)
        return listed["out"], listed["options"], listed["settle"]

    monkeypatch.setenv("PHOTOVEIL_HOME", str(tmp_path / "home"))
    (tmp_path / "in").mkdir()
    out = str(tmp_path / "out")
    assert add("--out", out, "--faces", "cover", "--settle", "5") == add() == (out, {"faces": "cover"}, 5)
    assert add("--format", "png") == (out, {"faces": "cover", "format": "png"}, 5)
    assert add("--in-place") == (None, {"faces": "cover"}, 5)
    assert add("--reset-options", "--strength", "light") == (None, {"strength": "light"}, 5)


def test_a_folder_says_when_it_is_paused_or_lost(folder):
    folder.watch()
    assert folder.described()["state"] == "watching"
    folder.daemon.api("POST", "/queue/pause")
    paused = folder.described()["state"]
    folder.daemon.api("POST", "/queue/resume")
    folder.path.rmdir()
    assert (paused, folder.described()["state"]) == ("paused", "lost")


@pytest.mark.skipif(os.name != "posix", reason="needs a terminal")
def test_a_synced_folder_is_offered_an_inbox(make_daemon, tmp_path):
    import pty

    home, synced = make_daemon(), tmp_path / "Dropbox/Family"
    synced.mkdir(parents=True)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    command, env = [*PHOTOVEIL, "folders", "add", synced], home.env | {"HOME": str(tmp_path)}
    said = subprocess.run(command, env=env, stdin=terminal, capture_output=True, text=True).stdout
    assert "synced by Dropbox" in said
    listed = json.loads(home.cli_here("folders", "list", "--json").stdout)
    assert (listed["path"], listed["out"]) == (str(tmp_path / "Photoveil inbox/Family"), str(synced))


def test_turning_a_folder_to_in_place_says_how_many_files_that_replaces(folder):
    folder.watch(out=True)
    folder.drop("a.jpg")
    folder.until("a.jpg")
    said = folder.daemon.cli_here("folders", "add", folder.path, "--in-place").stdout
    assert "The file that Photoveil has dealt with here will be replaced in place too" in said


def test_synced_folders_are_known_by_name_or_marker(tmp_path):
    (tmp_path / "share/.stfolder").mkdir(parents=True)
    services = {
        "OneDrive - Acme/Pictures": "OneDrive",
        "Library/Mobile Documents/com~apple~CloudDocs": "iCloud",
        "Library/CloudStorage/GoogleDrive-me@example.com/x": "Google Drive",
        "share/photos": "Syncthing",
        "Pictures/dropboxes": None,
    }
    assert {name: sync_service(tmp_path / name) for name in services} == services


def test_folders_that_would_leak_or_loop_are_refused(folder, tmp_path):
    folder.watch(out=True)
    other = tmp_path / "other"
    for path in other / "inner", folder / "inner":
        path.mkdir(parents=True)
    refused = [
        {"path": tmp_path / "missing"},
        {"path": "relative"},
        {"path": folder / "inner"},
        {"path": folder.out},
        {"path": other, "out": folder.path},
        {"path": other / "inner", "out": other},
        {"path": folder.daemon.home.root.parent},
        {"path": other, "options": {"format": "png"}},
    ]
    for asked in refused:
        answer = folder.daemon.api("POST", "/folders", data=json.dumps(asked, default=str))
        assert answer.status_code in (400, 404, 409), asked
    assert len(folder.daemon.api("GET", "/folders").json()["folders"]) == 1


def test_broken_settings_stop_a_folder_and_one_added_by_hand_keeps_its_photos(folder):
    settings, old = folder.daemon.home.settings, folder.drop("old.jpg")
    sound = json.loads(settings.read_text()) | {"folders": [{"path": str(folder.path), "settle": 0.05}]}
    settings.write_text(json.dumps(sound))
    folder.until("old.jpg", "existing")
    settings.write_text("{")
    new = folder.drop("new.jpg")
    try:
        wait_for(lambda: folder.daemon.api("GET", "/status").json()["problem"])
        assert (folder / "new.jpg").read_bytes() == new
    finally:
        settings.write_text(json.dumps(sound))
    folder.until("new.jpg")
    assert (folder / "old.jpg").read_bytes() == old


def test_watching_goes_on_after_the_settings_were_unreadable_for_a_moment(folder):
    folder.watch()
    settings = folder.daemon.home.settings
    for name in "a.jpg", "b.jpg":  # by the second, the daemon has seen these very bytes
        sound = settings.read_bytes()
        settings.write_bytes(b"")  # as an editor saves
        folder.daemon.api("POST", "/folders/rescan")
        settings.write_bytes(sound)
        folder.drop(name)
        folder.until(name)


def test_the_picker_lists_directories_only(shared_daemon, tmp_path):
    for name in ("b", "A <i>", ".hidden"):
        (tmp_path / name).mkdir()
    (tmp_path / "a.jpg").write_bytes(photo())
    listing = shared_daemon.api("GET", f"/directories?path={tmp_path}").json()
    assert [each["name"] for each in listing["directories"]] == ["A <i>", "b"]
    assert listing["parent"] == str(tmp_path.parent)
