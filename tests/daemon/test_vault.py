"""The vault and restoring, on files alone. tests/folders has them behind a watched folder."""

import hashlib
import itertools
import json
import os
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from photoveil.report import Report
from photoveil_daemon.background.integrity import find_damage
from photoveil_daemon.cli import app
from photoveil_daemon.delivery import move
from photoveil_daemon.delivery.move import move_vault
from photoveil_daemon.delivery.restore import restore, restore_job
from photoveil_daemon.delivery.vault import VaultEntry, find_vault, name_for
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import Attributes
from photoveil_daemon.store.history import Entry, History
from photoveil_daemon.store.history.outputs import Output
from photoveil_daemon.store.settings.file import change_settings

_clock = itertools.count(1)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def protect(home, photos):
    """Saves `data` under this name, and replaces it as a watched folder does."""

    def protect(name, data, **more):
        path, protected = photos / name, b"protected " + data
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        original = VaultEntry(
            name_for(path, sha256(data)), path, sha256(data), next(_clock), Attributes.of(path.stat())
        )
        original = replace(original, replaced_by=(sha256(protected),), **more)
        find_vault(home).store(original, data)
        path.write_bytes(protected)
        return original

    return protect


def held(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.jpg")}


def outcomes(results):
    return {result.path.name: result.outcome for result in results}


def no_note(*_):
    pass


def link_folders(vault, alias):
    alias.mkdir()
    for entry in vault.iterdir():
        (alias / entry.name).symlink_to(entry)


@pytest.mark.parametrize("make_alias", [link_folders, lambda vault, alias: alias.symlink_to(vault)])
def test_a_move_to_another_way_into_the_vault_is_refused(home, protect, tmp_path, make_alias):
    """The link to the whole vault is not resolved here, so it stands for a bind mount."""
    original = protect("a.jpg", b"a")
    make_alias(home.vault, tmp_path / "alias")
    with pytest.raises(DaemonError, match="only another way to"):
        move_vault(home, tmp_path / "alias")
    assert held(home.vault) == {original.name: b"a"} and find_vault(home).root == home.vault


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_move_onto_links_to_the_originals_leaves_real_files(home, protect, photos, tmp_path, link):
    original = protect("a.jpg", b"a")
    shutil.copytree(home.vault, tmp_path / "links", copy_function=link)
    move_vault(home, tmp_path / "links")
    assert not home.vault.exists() and held(tmp_path / "links") == {original.name: b"a"}
    assert not any(path.is_symlink() for path in (tmp_path / "links").rglob("*"))
    restore(home, photos, no_note)
    assert held(photos) == {"a.jpg": b"a"} and not find_damage(home)


def test_a_copy_that_does_not_read_back_stops_the_move(home, protect, tmp_path, monkeypatch):
    original = protect("a.jpg", b"a")
    monkeypatch.setattr(move, "write_file", lambda path, *_, **__: path.write_bytes(b""))
    with pytest.raises(DaemonError, match="does not read back"):
        move_vault(home, tmp_path / "bad drive")
    assert held(find_vault(home).root) == {original.name: b"a"} and not held(tmp_path / "bad drive")


@pytest.mark.parametrize("rotten", ["source", "target"])
def test_joining_two_vaults_keeps_the_whole_one_of_two_copies_under_its_name(home, protect, tmp_path, rotten):
    original, other = protect("a.jpg", b"a"), shutil.copytree(home.vault, tmp_path / "other")
    ((home.vault if rotten == "source" else other) / original.name).write_bytes(b"rot")
    move_vault(home, other)
    assert held(other)[original.name] == b"a" and sorted(held(other).values()) == [b"a", b"rot"]


def rewritten(**changes):
    return lambda record: record.write_text(json.dumps(json.loads(record.read_text()) | changes))


@pytest.fixture(
    params=[Path.unlink, lambda record: record.write_bytes(b""), rewritten(stored="noon"), rewritten(sha256=None)],
    ids=["missing", "empty", "bad date", "no hash"],
)
def unlisted(request, home, protect):
    """Of two originals, the one whose record is lost."""
    original, _ = protect("lost.jpg", b"lost"), protect("sound.jpg", b"sound")
    request.param(find_vault(home).record_of(original.name))
    return original


def test_a_lost_record_is_told_and_both_originals_still_move_and_come_back(home, unlisted, photos, tmp_path):
    move_vault(home, tmp_path / "moved")
    assert not home.vault.exists()
    (fault,) = find_damage(home)
    assert fault["subject"] == "Vault" and str(tmp_path / "moved" / unlisted.name) in fault["message"]
    assert outcomes(restore(home, photos, no_note)) == {"sound.jpg": "restored", "lost.original.jpg": "beside"}
    assert held(photos) == {"sound.jpg": b"sound", "lost.jpg": b"protected lost", "lost.original.jpg": b"lost"}
    assert not find_damage(home)


@pytest.mark.parametrize("tagged", [False, True])
def test_a_renamed_photo_whose_record_is_lost_is_led_to_its_original_by_the_history(home, protect, photos, tagged):
    find_vault(home).record_of(protect("a.jpg", b"a").name).write_bytes(b"")
    (photos / "a.jpg").rename(photos / "b.jpg")
    with pytest.raises(DaemonError, match="lost their record"):
        restore(home, photos, no_note)
    if tagged:
        protect("b.jpg", b"protected a, tagged", copy_of=sha256(b"protected a"))
    with closing(History(home)) as history:
        history.outputs.remember(Output(sha256(b"protected a"), {}, Report(psnr=40), sha256(b"a")))
    assert outcomes(restore(home, photos, no_note)) == {"b.jpg": "restored"}
    assert held(photos) == {"b.jpg": b"a"} and not find_damage(home)


def test_an_original_without_a_record_is_emptied_only_with_all_the_others(home, unlisted):
    vault = find_vault(home)
    assert vault.empty(older_than_days=1) == 1 and held(home.vault) == {unlisted.name: b"lost"}
    assert vault.empty() == 1 and len(list(home.vault.iterdir())) == 1


def test_a_damaged_original_is_told_and_moves_with_the_rest(home, protect, tmp_path):
    file = home.vault / protect("a.jpg", b"a").name
    date = file.stat().st_mtime_ns
    file.write_bytes(b"b")
    assert "no longer as it was stored" in find_damage(home)[0]["message"]
    os.utime(file, ns=(date, date))
    assert find_damage(home, thorough=True)
    move_vault(home, tmp_path / "moved")
    assert list(held(tmp_path / "moved").values()) == [b"b"]


@pytest.mark.parametrize("settings", [None, "{}", '{"vault": '])
def test_losing_the_settings_does_not_forget_a_moved_vault(home, protect, photos, tmp_path, settings):
    protect("a.jpg", b"a")
    move_vault(home, tmp_path / "moved")
    home.settings.write_text(settings) if settings else home.settings.unlink()
    restore(home, photos, no_note)
    assert held(photos) == {"a.jpg": b"a"}


def test_a_vault_that_the_first_release_moved_is_remembered_too(home, protect, tmp_path):
    protect("a.jpg", b"a")
    moved = home.vault.rename(tmp_path / "moved")
    home.settings.write_text(json.dumps({"vault": str(moved)}))
    find_vault(home)
    home.settings.unlink()
    assert change_settings(home, lambda _: {"review": True}).vault == moved


def test_a_vault_that_was_away_during_a_move_is_told_of_until_it_is_joined(home, protect, tmp_path):
    drive = tmp_path / "drive"
    move_vault(home, drive)
    protect("a.jpg", b"a")
    away = drive.rename(tmp_path / "away")
    assert "Nothing was moved" in CliRunner().invoke(app, ["vault", "move", str(home.vault)]).output
    protect("b.jpg", b"b")
    away.rename(drive)
    assert f'`photoveil vault move "{drive}"`' in find_damage(home)[0]["message"]
    move_vault(home, drive)
    assert sorted(held(drive).values()) == [b"a", b"b"] and not find_damage(home)


def test_deleted_photos_come_back_only_when_asked_for(home, protect, photos):
    for name in ("a.jpg", "b.jpg", "sub/c.jpg"):
        protect(name, name.encode())
    (photos / "b.jpg").unlink()
    shutil.rmtree(photos / "sub")
    assert outcomes(restore(home, photos, no_note)) == {"a.jpg": "restored", "b.jpg": "left", "c.jpg": "left"}
    assert held(photos) == {"a.jpg": b"a.jpg"}
    restore(home, photos / "b.jpg", no_note)
    assert set(held(photos)) == {"a.jpg", "b.jpg"}
    assert CliRunner().invoke(app, ["restore", str(photos), "--deleted"]).exit_code == 0
    assert held(photos)["sub/c.jpg"] == b"sub/c.jpg"


@pytest.mark.parametrize("name", ["", "a.jpg"])
def test_a_deleted_photo_stays_deleted_when_another_has_taken_its_name(home, protect, photos, name):
    protect("a.jpg", b"deleted")
    protect("a.jpg", b"new", new_photo=True)
    assert [result.outcome for result in restore(home, photos / name, no_note)] == ["restored", "left"]
    assert held(photos) == {"a.jpg": b"new"}


def test_restoring_one_job_leaves_the_other_photo_of_that_name_alone(home, protect, photos):
    protect("a.jpg", b"old", jobs=("first",))
    protect("a.jpg", b"new", jobs=("second",))
    restore_job(home, photos / "a.jpg", no_note, "first")
    assert held(photos) == {"a.jpg": b"protected new", "a.original.jpg": b"old"}
    (photos / "a.original.jpg").unlink()
    restore_job(home, (photos / "a.jpg").rename(photos / "b.jpg"), no_note, "second")
    assert held(photos) == {"b.jpg": b"new"}


def test_a_record_of_the_first_release_is_given_its_jobs_once(home, protect, photos):
    with closing(History(home)) as history:
        for name, data in ("first", b"old"), ("first again", None), ("second", b"new"):
            entry = Entry(source="folder", id=name, created=next(_clock), input=str(photos / "a.jpg"))
            history.record(entry, None, Report())
            data and protect("a.jpg", data)
    restore_job(home, photos / "a.jpg", no_note, "first again")
    assert held(photos) == {"a.jpg": b"protected new", "a.original.jpg": b"old"}
    jobs = {each.sha256: sorted(each.jobs) for each in find_vault(home).contents()[0]}
    assert jobs == {sha256(b"old"): ["first", "first again"], sha256(b"new"): ["second"]}


def test_a_deleted_photo_stays_deleted_when_another_is_renamed_to_its_name(home, protect, photos):
    protect("1.jpg", b"deleted")
    protect("2.jpg", b"kept")
    (photos / "2.jpg").replace(photos / "1.jpg")
    assert [result.outcome for result in restore(home, photos, no_note)] == ["restored", "left"]
    assert held(photos) == {"1.jpg": b"kept"}


@pytest.mark.parametrize("now", [b"protected protected a, tagged", b"protected a, tagged"])
def test_a_tagged_copy_of_a_protected_photo_leads_back_to_the_true_original(home, protect, photos, now):
    protect("a.jpg", b"a")
    protect("a.jpg", b"protected a, tagged", copy_of=sha256(b"protected a"))
    (photos / "a.jpg").write_bytes(now)
    assert outcomes(restore(home, photos, no_note)) == {"a.jpg": "restored"}
    assert held(photos) == {"a.jpg": b"a"}


def test_a_protected_file_is_never_called_the_original(home, protect, photos):
    protect("a.jpg", b"cloaked elsewhere, tagged", copy_of=sha256(b"cloaked elsewhere"))
    protect("b.jpg", b"b")
    protect("b.jpg", b"protected b, cropped")
    protect("c.jpg", b"uploaded")
    with closing(History(home)) as history:
        history.outputs.remember(Output(sha256(b"uploaded"), {}, Report(psnr=40), None))
    for _ in range(2):
        told = {result.path.name: result for result in restore(home, photos, no_note)}
        assert told["a.jpg"].outcome == told["c.jpg"].outcome == "not_original"
        assert "may still hold that protection" in told["b.jpg"].message
        assert "protection" not in told["b.original.jpg"].message


@pytest.mark.parametrize("spoil", [lambda path: path.write_bytes(b"scribble" * 99), Path.mkdir])
def test_restoring_needs_no_database(home, protect, photos, spoil):
    protect("a.jpg", b"a")
    spoil(home.folders)
    spoil(home.history)
    assert CliRunner().invoke(app, ["restore", str(photos)]).exit_code == 0
    assert held(photos) == {"a.jpg": b"a"}


def test_the_vault_lists_the_topmost_folders_that_its_originals_came_from(home, protect, photos):
    for name in ("a.jpg", "b.jpg", "sub/c.jpg"):
        protect(name, name.encode())
    assert find_vault(home).folders() == {photos: 3}
