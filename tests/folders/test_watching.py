import os
import shutil
import stat
import sys
from types import SimpleNamespace

import pytest
from PIL import Image

from photoveil_daemon.files.walk import online_only
from tests.daemon_process import wait_for
from tests.folders.watched import Watched, files_in, is_clean, photo, portrait

posix = pytest.mark.skipif(os.name != "posix", reason="links, modes and names that only POSIX has")
linux = pytest.mark.skipif(sys.platform != "linux", reason="Linux only")


def test_a_photo_saved_into_a_folder_is_replaced_and_its_original_kept(folder):
    folder.watch()
    original = folder.drop("trip/día 1/été 🙂.jpg")
    folder.until("trip/día 1/été 🙂.jpg")
    assert is_clean(folder / "trip/día 1/été 🙂.jpg")
    assert folder.in_vault(original) == 1
    folder.catch_up()
    assert files_in(folder.path) == ["trip/día 1/été 🙂.jpg"]
    [job] = folder.jobs()  # our own write fired an event too
    assert (job["source"], job["status"], job["output"]) == ("folder", "protected", job["input"])


def test_an_output_folder_gets_copies_with_the_folders_own_options(folder):
    folder.watch(out=True, options={"format": "webp"})
    originals = {name: folder.drop(name, photo(kind)) for name, kind in {"x/a.jpg": "JPEG", "x/a.png": "PNG"}.items()}
    outputs = {folder.until(name)["output"] for name in originals}
    assert outputs == {str(folder.out / "x/a.webp"), str(folder.out / "x/a-2.webp")}
    assert all(is_clean(output) and Image.open(output).format == "WEBP" for output in folder.out.rglob("*.*"))
    assert {name: (folder / name).read_bytes() for name in originals} == originals


def test_the_output_folder_may_lie_inside_the_watched_one(folder):
    folder.out = folder / "protected"
    folder.watch(out=True)
    folder.drop("a.jpg")
    folder.until("a.jpg")
    folder.catch_up()
    assert files_in(folder.path) == ["a.jpg", "protected/a.jpg"]


def test_an_edit_updates_its_copy_but_another_photo_of_that_name_overwrites_nothing(folder):
    folder.watch(out=True)
    folder.drop("a.jpg")
    first = folder.until("a.jpg")
    folder.drop("a.jpg")
    wait_for(lambda: folder.until("a.jpg")["id"] != first["id"])
    assert files_in(folder.out) == ["a.jpg"]
    (folder / "a.jpg").unlink()
    wait_for(lambda: not folder.listed("done"))
    folder.drop("a.jpg")
    folder.until("a.jpg")
    assert files_in(folder.out) == ["a-2.jpg", "a.jpg"]


def test_photos_that_were_there_are_left_alone_until_the_user_says_yes(folder):
    old = folder.drop("old.jpg")
    assert folder.daemon.api("GET", f"/folders/inspect?path={folder.path}").json()["photos"] == 1
    folder.watch()
    (folder / "album").mkdir()
    (folder / "old.jpg").rename(folder / "album/renamed.jpg")
    folder.until("album/renamed.jpg", "existing")
    assert (folder / "album/renamed.jpg").read_bytes() == old
    folder.watch(existing=True)
    folder.until("album/renamed.jpg")
    assert is_clean(folder / "album/renamed.jpg")


def test_photos_that_were_there_are_still_left_alone_after_their_drive_was_away(folder, tmp_path):
    old = folder.drop("old.jpg")
    folder.watch()
    folder.path.rename(tmp_path / "away")
    wait_for(lambda: folder.described()["problem"])
    folder.path.mkdir()  # an empty mount point
    wait_for(lambda: not folder.described()["problem"])
    wait_for(lambda: not folder.listed("existing"))
    folder.path.rmdir()
    (tmp_path / "away").rename(folder.path)
    folder.drop("new.jpg")
    folder.until("new.jpg")
    assert (folder / "old.jpg").read_bytes() == old


def test_a_copy_that_stalls_halfway_ends_up_protected_and_whole(folder):
    folder.watch()
    data = photo("PNG")
    cut = data.index(b"IDAT") + 40
    folder.drop("slow.png", data[:cut])
    folder.until("slow.png", "failed")
    assert (folder / "slow.png").read_bytes() == data[:cut]
    with (folder / "slow.png").open("ab") as file:
        file.write(data[cut:])
    folder.until("slow.png")
    assert folder.in_vault(data) == 1


@linux
def test_a_file_that_its_writer_holds_open_is_not_touched_though_it_decodes(folder):
    folder.watch()
    data = photo()
    with (folder / "motion.jpg").open("wb", buffering=0) as file:
        file.write(data)
        folder.drop("later.jpg")
        folder.until("later.jpg")
        assert (folder / "motion.jpg").read_bytes() == data
        file.write(b"the video")
    folder.until("motion.jpg")
    assert folder.in_vault(data + b"the video") == 1


def test_what_a_writer_appends_after_the_replace_joins_the_original(folder):
    folder.watch()
    data = folder.drop("motion.jpg")
    first = folder.until("motion.jpg")
    with (folder / "motion.jpg").open("ab") as file:
        file.write(b"the video")
    wait_for(lambda: folder.until("motion.jpg")["id"] != first["id"])
    assert b"the video" not in (folder / "motion.jpg").read_bytes()
    assert folder.restore() == {"motion.jpg": "restored"}
    assert (folder / "motion.jpg").read_bytes() == data + b"the video"


def test_downloads_and_saves_by_rename_are_protected_under_their_final_name_only(folder, tmp_path):
    folder.watch()
    drafts = {"a.jpg.crdownload": "a.jpg", ".goutputstream-1": "b.jpg", "c.jpg.tmp": "c.jpg"}
    originals = {draft: folder.drop(draft) for draft in drafts}
    folder.catch_up()
    assert {draft: (folder / draft).read_bytes() for draft in drafts} == originals
    for draft, name in drafts.items():
        (folder / draft).rename(folder / name)
    (tmp_path / "album").mkdir()
    (tmp_path / "album/d.jpg").write_bytes(photo())
    (tmp_path / "album").rename(folder / "album")
    for name in (*drafts.values(), "album/d.jpg"):
        folder.until(name)
    folder.drop("album/e.jpg")
    folder.until("album/e.jpg")
    assert len(folder.jobs()) == 5


def test_a_file_that_changes_while_it_is_protected_is_left_alone_and_done_again(folder, faults):
    folder.watch()
    (faults / "edited").write_bytes(edited := photo())
    (faults / "edit").write_text(str(folder / "a.jpg"))
    stale = folder.drop("a.jpg")
    folder.until("a.jpg")
    assert (folder.in_vault(stale), folder.in_vault(edited), len(folder.jobs())) == (0, 1, 1)
    assert Image.open(folder / "a.jpg").tobytes() == Image.open(faults / "edited").tobytes()


@pytest.mark.parametrize("out", [False, True])
def test_a_rename_does_not_protect_a_photo_twice(folder, out):
    folder.watch(out)
    folder.drop("a.jpg")
    folder.until("a.jpg")
    (folder / "a.jpg").rename(folder / "b.jpg")
    folder.until("b.jpg")
    # The new name is listed first. The copy is then written under it, and only after that loses its old one.
    wait_for(lambda: files_in(folder.out) == (["b.jpg"] if out else []))
    assert len(folder.jobs()) == 1


def test_our_own_output_is_known_as_a_copy_and_as_an_upload(folder):
    folder.watch()
    folder.drop("a.jpg")
    folder.until("a.jpg")
    shutil.copy(folder / "a.jpg", folder / "copy.jpg")
    folder.until("copy.jpg")
    assert len(folder.jobs()) == 1
    upload = folder.daemon.api("POST", "/protect", data=(folder / "copy.jpg").read_bytes())
    assert folder.daemon.api("GET", f"/jobs/{upload.headers['Photoveil-Job']}").json()["skipped"]


def test_a_cleaned_photo_is_protected_from_its_original_when_more_is_asked(folder):
    folder.watch()
    original = folder.drop("me.jpg", portrait())
    folder.until("me.jpg")
    folder.watch(options={"faces": "cover"}, existing=True)
    wait_for(lambda: len(folder.jobs()) == 2)
    assert [face["verdict"] for face in folder.jobs()[0]["faces"]] == ["hidden"]
    assert folder.jobs()[0]["removed_metadata"]
    assert folder.restore() == {"me.jpg": "restored"}
    assert (folder / "me.jpg").read_bytes() == original


def test_a_result_moved_into_another_folder_is_not_traded_for_its_original(folder, tmp_path):
    folder.watch(options={"keep_credit": True})
    folder.drop("a.png", photo("PNG"))
    folder.until("a.png")
    (tmp_path / "second").mkdir()
    second = Watched(folder.daemon, tmp_path / "second")
    second.watch()
    (folder / "a.png").rename(second / "a.png")
    second.until("a.png")
    second.unwatch()
    [job] = second.jobs()
    assert not job["skipped"] and not job["removed_metadata"]


@pytest.mark.parametrize("fault", ["no-events", "no-watches"])
def test_photos_are_found_where_events_fail(folder, faults, fault):
    (faults / fault).touch()
    folder.watch()
    for name in ("a.jpg", "b.jpg"):
        folder.drop(name)
        folder.until(name)
        assert is_clean(folder / name)


def test_a_restart_finds_what_came_meanwhile_and_repeats_nothing(own_folder):
    folder, daemon = own_folder, own_folder.daemon
    folder.watch()
    folder.drop("done.jpg")
    folder.until("done.jpg")
    daemon.api("POST", "/queue/pause")
    folder.drop("queued.jpg")
    wait_for(lambda: daemon.api("GET", "/queue").json()["jobs"])
    daemon.kill()
    folder.drop("meanwhile.jpg")
    (folder / "done.jpg").rename(folder / "renamed.jpg")
    daemon.start()
    daemon.api("POST", "/queue/resume")
    for name in ("queued.jpg", "meanwhile.jpg", "renamed.jpg"):
        folder.until(name)
    wait_for(lambda: not folder.described()["waiting"])
    assert sorted(job["name"] for job in folder.jobs()) == ["done.jpg", "meanwhile.jpg", "queued.jpg"]


def test_companions_stay_as_they_are_and_the_user_is_told(folder):
    folder.watch()
    companions = {
        "a.dng": photo("TIFF"),
        "a.xmp": b"<x/>",
        "a.mts": b"G@",
        "b.svg": b"<svg/>",
        "a.jpg.json": b"{}",
    }
    for name, data in (companions | {"notes.txt": b"text"}).items():
        folder.drop(name, data)
    wait_for(lambda: len(folder.listed("unprotected")) >= len(companions))
    assert "RAW" in folder.until("a.dng", "unprotected")["message"]
    folder.decide(folder.until("a.xmp", "unprotected"), "accept")
    folder.catch_up()
    assert set(folder.listed("unprotected")) == set(companions) - {"a.xmp"}
    assert {name: (folder / name).read_bytes() for name in companions} == companions


@posix
def test_links_are_not_followed_and_a_hard_link_is_reported(folder, tmp_path):
    folder.watch()
    (tmp_path / "elsewhere").mkdir()
    outside = tmp_path / "elsewhere/a.jpg"
    outside.write_bytes(original := photo())
    (folder / "link.jpg").symlink_to(outside)
    (folder / "album").symlink_to(outside.parent)
    (folder / "loop").symlink_to(folder / "loop")
    os.mkfifo(folder / "pipe.jpg")
    (folder / "hard.jpg").hardlink_to(outside)
    codes = [folder.until(name, "unprotected")["code"] for name in ("link.jpg", "album", "hard.jpg")]
    assert codes == ["link", "link", "hard_link"]
    assert (folder / "link.jpg").is_symlink() and is_clean(folder / "hard.jpg")
    assert outside.read_bytes() == original


@linux
def test_a_replaced_file_keeps_its_mode_its_date_and_any_name(folder, tmp_path):
    folder.watch()
    for name in (os.fsdecode(b"caf\xe9\n<b>.jpg"), "n" * 251 + ".jpg", "no extension"):
        draft = tmp_path / "draft"
        draft.write_bytes(original := photo())
        draft.chmod(0o440)
        os.utime(draft, (1e9, 1e9))
        draft.rename(folder / name)
        folder.until(name)
        status = (folder / name).stat()
        assert (stat.S_IMODE(status.st_mode), status.st_mtime) == (0o440, 1e9)
        assert is_clean(folder / name) and folder.in_vault(original) == 1


def test_an_online_only_photo_is_listed_and_not_fetched(folder):
    folder.watch()
    folder.drop(".IMG_1.HEIC.icloud", b"bplist00")
    assert folder.until(".IMG_1.HEIC.icloud", "unprotected")["code"] == "online_only"
    for flags in ({"st_file_attributes": 0x400020}, {"st_flags": 0x40000060}, {"st_file_attributes": 0x20}):
        path = SimpleNamespace(suffix=".jpg", lstat=lambda flags=flags: SimpleNamespace(**flags))
        assert online_only(path) == (0x20 not in flags.values())


def test_a_locked_file_is_listed_and_done_once_it_is_free(folder, faults):
    folder.watch()
    (faults / "locked").write_text("a.jpg")
    original = folder.drop("a.jpg")
    assert "in use" in folder.until("a.jpg", "failed")["message"]
    assert (folder / "a.jpg").read_bytes() == original
    (faults / "locked").unlink()
    folder.until("a.jpg")
    assert files_in(folder.path) == ["a.jpg"] and folder.in_vault(original) == 1


def test_a_failed_file_is_listed_with_its_reason_and_can_be_retried(folder):
    folder.watch(out=True)
    folder.daemon.api("POST", "/queue/pause")
    folder.drop("a.jpg")
    [job] = wait_for(lambda: folder.daemon.api("GET", "/queue").json()["jobs"])
    folder.daemon.api("POST", f"/jobs/{job['id']}/cancel")
    folder.daemon.api("POST", "/queue/resume")
    folder.drop("crash.jpg", photo() + b"crash")
    assert folder.until("a.jpg", "failed")["code"] == "cancelled"
    assert folder.until("crash.jpg", "failed")["code"] == "worker_crashed"
    assert files_in(folder.out) == []
    assert folder.daemon.api("POST", f"/jobs/{job['id']}/retry").ok
    folder.until("a.jpg")
    assert files_in(folder.out) == ["a.jpg"]
