import itertools
import json
import os
import stat

from PIL import Image

from tests.daemon_process import wait_for
from tests.folders.watched import files_in, is_clean, photo


def test_a_kill_at_each_step_of_a_replace_leaves_the_original_one_record_and_no_stray_file(own_folder, faults):
    folder, daemon = own_folder, own_folder.daemon
    folder.watch()
    originals = {"first.jpg": folder.drop("first.jpg")}
    folder.until("first.jpg")
    for step in itertools.count():
        name = f"{step}.jpg"
        (faults / "kill").write_text(str(step))
        originals[name] = folder.drop(name)
        wait_for(lambda name=name: daemon.process.poll() is not None or _done(folder, name))
        (faults / "kill").unlink()
        if daemon.process.poll() is None:
            break
        kept = [path.read_bytes() for path in (folder / name, *daemon.home.vault.rglob("*.jpg"))]
        assert originals[name] in kept and (kept[0] == originals[name] or is_clean(folder / name))
        daemon.start()
        folder.until(name)
    assert step >= 9  # a sync, a rename and the directory's sync, for the record, the original and the photo
    assert files_in(folder.path) == sorted(originals)
    assert len(files_in(daemon.home.vault)) == 2 * len(originals) + 1
    assert all(is_clean(folder / name) for name in originals)
    wait_for(lambda: not daemon.api("GET", "/queue").json()["jobs"])
    assert sorted(job["output"] for job in folder.jobs()) == sorted(str(folder / name) for name in originals)
    folder.restore()
    assert {name: (folder / name).read_bytes() for name in files_in(folder.path)} == originals


def _done(folder, name):
    try:
        return name in folder.listed("done")
    except OSError:  # it was killed just now
        return False


def test_a_kill_while_a_copy_is_written_leaves_exactly_one_with_its_record(own_folder, faults):
    folder = own_folder
    folder.watch(out=True)
    for step, fault in (1, "kill"), (2, "kill"), (3, "kill-before-record"):  # 1 is before the rename, 2 after it
        (faults / fault).write_text(str(step))
        folder.drop(f"{step}.jpg")
        folder.daemon.process.wait(90)
        (faults / fault).unlink()
        folder.daemon.start()
        noted = folder.until(f"{step}.jpg")
        [job] = wait_for(lambda step=step: [job for job in folder.jobs() if job["name"] == f"{step}.jpg"])
        assert (job["id"], job["output"], job["status"]) == (noted["job"], noted["output"], "protected")
    assert files_in(folder.out) == ["1.jpg", "2.jpg", "3.jpg"]


def test_a_disk_that_fills_at_any_step_loses_nothing_and_the_work_goes_on_later(own_folder, faults):
    folder, vault = own_folder, own_folder.daemon.home.vault
    folder.watch()
    folder.drop("first.jpg")
    folder.until("first.jpg")
    for step in (0, 1, 3, 4, 6, 7):  # the others sync a directory
        name, before = f"{step}.jpg", files_in(vault)
        (faults / "full").write_text(str(step))
        original = folder.drop(name)
        folder.until(name)
        [failure] = wait_for(lambda name=name: [job for job in folder.jobs() if job["name"] == name and job["error"]])
        assert "No space left" in failure["error"]["message"]
        assert folder.in_vault(original) == 1 and len(files_in(vault)) == len(before) + 2
    assert len(files_in(folder.path)) == 7


def test_a_restored_photo_is_the_original_byte_for_byte_and_is_not_protected_again(folder):
    folder.watch()
    original = folder.drop("a.jpg")
    modified = (folder / "a.jpg").stat().st_mtime_ns
    folder.until("a.jpg")
    assert folder.daemon.cli_here("restore", folder / "a.jpg").returncode == 0
    folder.until("a.jpg", "restored")
    (folder / "a.jpg").rename(folder / "b.jpg")
    restored = folder.until("b.jpg", "restored")
    assert ((folder / "b.jpg").read_bytes(), (folder / "b.jpg").stat().st_mtime_ns) == (original, modified)
    folder.decide(restored, "retry")
    folder.until("b.jpg")
    assert is_clean(folder / "b.jpg")


def test_restoring_a_folder_follows_renames_and_keeps_later_edits(folder):
    folder.watch()
    originals = {name: folder.drop(name) for name in ("renamed.jpg", "edited.jpg", "sub/deleted.jpg", "resaved.jpg")}
    for name in originals:
        folder.until(name)
    resaved = folder.drop("resaved.jpg")
    folder.catch_up()
    folder.unwatch()
    (folder / "renamed.jpg").rename(folder / "new.jpg")
    (folder / "sub/deleted.jpg").unlink()
    (folder / "sub").rmdir()
    edited = folder.drop("edited.jpg")
    assert folder.restore()["edited.original.jpg"] == "beside"
    assert set(folder.restore().values()) == {"unchanged"}
    assert folder.restore("sub/deleted.jpg") == {"deleted.jpg": "restored"}
    assert {name: (folder / name).read_bytes() for name in files_in(folder.path)} == {
        "new.jpg": originals["renamed.jpg"],
        "sub/deleted.jpg": originals["sub/deleted.jpg"],
        "edited.jpg": edited,
        "edited.original.jpg": originals["edited.jpg"],
        "resaved.jpg": resaved,
        "resaved.original.jpg": originals["resaved.jpg"],
    }


def test_a_deleted_photo_whose_name_was_taken_comes_back_only_through_its_own_record(folder):
    folder.watch()
    old, job = folder.drop("a.jpg"), folder.until("a.jpg")["job"]
    (folder / "a.jpg").unlink()
    wait_for(lambda: not folder.listed("done"))
    new = folder.drop("a.jpg")
    folder.until("a.jpg")
    folder.unwatch()
    folder.daemon.api("POST", "/restore", json={"path": str(folder / "a.jpg"), "job": job}).raise_for_status()
    assert is_clean(folder / "a.jpg") and (folder / "a.original.jpg").read_bytes() == old
    (folder / "a.original.jpg").unlink()
    assert folder.restore() == {"a.jpg": "restored"}
    assert files_in(folder.path) == ["a.jpg"] and (folder / "a.jpg").read_bytes() == new


def test_photos_that_are_cleaned_to_the_same_bytes_each_get_their_own_original_back(folder):
    folder.watch()
    data = photo()
    originals = {name: folder.drop(name, data + name.encode()) for name in ("a.jpg", "b.jpg")}
    for name in originals:
        folder.until(name)
    assert (folder / "a.jpg").read_bytes() == (folder / "b.jpg").read_bytes()
    folder.restore()
    assert {name: (folder / name).read_bytes() for name in files_in(folder.path)} == originals


def test_the_vault_can_be_moved_and_is_enough_by_itself(own_folder, cli, tmp_path):
    folder, daemon, moved = own_folder, own_folder.daemon, tmp_path / "drive/vault"
    folder.watch()
    original = folder.drop("a.jpg")
    folder.until("a.jpg")
    for refused in (folder / "vault", tmp_path, tmp_path / "Dropbox/vault"):
        assert daemon.api("POST", "/vault/move", json={"path": str(refused)}).status_code in (400, 409)
    size = daemon.api("POST", "/vault/move", json={"path": str(moved)}).json()
    assert size.pop("folders") == [{"path": str(folder.path), "originals": 1}]
    assert size == {"path": str(moved), "originals": 1, "bytes": len(original)}
    assert not daemon.home.vault.exists()
    assert os.name != "posix" or stat.S_IMODE(moved.stat().st_mode) == 0o700

    moved.rename(tmp_path / "unplugged")
    unsafe = folder.drop("b.jpg")
    assert "no vault" in folder.until("b.jpg", "failed")["message"]
    assert (folder / "b.jpg").read_bytes() == unsafe
    daemon.stop()

    shown = cli("vault", "move", tmp_path / "unplugged").stdout  # a new home, with no database and no settings
    assert "1 original" in shown and "not encrypted" in shown
    assert cli("restore", folder.path).returncode == 0
    assert (folder / "a.jpg").read_bytes() == original


def test_the_vault_deletes_only_when_told_and_restores_nothing_that_it_doubts(own_folder):
    folder, daemon = own_folder, own_folder.daemon
    folder.watch()
    for name in ("old.jpg", "rotten.jpg"):
        folder.drop(name)
        folder.until(name)
    next(daemon.home.vault.rglob("rotten*.jpg")).write_bytes(b"rot")
    assert folder.restore("rotten.jpg") == {"rotten.jpg": "failed"}
    Image.open(folder / "rotten.jpg").load()

    record = next(daemon.home.vault.rglob("old*.json"))
    fields = json.loads(record.read_text())
    record.write_text(json.dumps(fields | {"version": 2}))
    assert "newer Photoveil" in daemon.api("POST", "/restore", json={"path": str(folder / "old.jpg")}).text
    record.write_text(json.dumps(fields | {"stored": 0}))

    assert daemon.cli_here("vault", "empty", input="n\n").returncode == 1
    assert daemon.api("POST", "/vault/empty", json={}).status_code == 400
    assert daemon.api("POST", "/vault/empty", json={"confirm": True, "older_than_days": 30}).json()["originals"] == 1
    assert daemon.api("POST", "/vault/empty", json={"confirm": True}).json()["deleted"] == 1
    assert daemon.api("POST", "/restore", json={"path": str(folder.path)}).status_code == 404
