import shutil

import pytest
from playwright.sync_api import expect

from tests import photos
from tests.browser.page.visit import MARKUP
from tests.browser.stand_ins import FAILED, REMEDIES, with_a_failed_cloak
from tests.daemon_process import wait_for
from tests.folders.watched import portrait


@pytest.mark.thorough
def test_a_folder_is_added_its_original_restored_and_the_vault_emptied(visit, daemon, tmp_path):
    page, folder = visit.page, tmp_path / MARKUP
    folder.mkdir()
    originals = {name: photos.with_gps(photos.landscape().reduce(by)) for name, by in (("a.jpg", 2), ("b.jpg", 3))}
    for name, data in originals.items():
        (folder / name).write_bytes(data)
    visit.go("Folders")
    visit.sees("No folder is watched")
    visit.press("Add a folder")
    visit.picks_folder(tmp_path / "nowhere")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("nowhere")
    visit.check_accessible()
    visit.picks_folder(folder)
    visit.sees("2 photos already here")
    page.get_by_role("switch", name="already here").check()
    page.get_by_text("Options for this folder").click()
    page.get_by_label("Strength").select_option("Strong")
    page.get_by_text("Replaced faces").click()
    page.get_by_label("Privacy budget").fill("0")
    visit.press("Smile")
    visit.check_accessible()
    visit.press("Start watching")
    visit.sees("2 files done")
    visit.sees("Strength: Strong")
    options = daemon.api("GET", "/folders").json()["folders"][0]["options"]
    assert options == {"strength": "strong", "epsilon": 0, "pinned": ["age"]}
    visit.sees("2 originals")
    visit.sees(str(folder))
    assert b"SecretCamera" not in (folder / "a.jpg").read_bytes()

    visit.go("History")
    (folder / "b.jpg").rename(folder / "beach.jpg")
    expect(page.get_by_role("row", name="b.jpg")).to_contain_text("Renamed since, to beach.jpg")
    page.get_by_role("button", name="a.jpg").click()
    visit.press("Restore the original")
    visit.press("Restore")
    visit.sees("1 original restored")
    assert (folder / "a.jpg").read_bytes() == originals["a.jpg"]

    expect(page.get_by_role("row", name="a.jpg").locator(".badge")).to_have_text("Restored")

    visit.go("Folders")
    visit.sees("1 restored and not protected")
    visit.go("History")
    visit.press("a.jpg")
    visit.press("Protect it again")
    wait_for(lambda: b"SecretCamera" not in (folder / "a.jpg").read_bytes())
    visit.go("Folders")
    visit.press("Stop")
    visit.press("Stop watching")
    visit.sees("No folder is watched")
    visit.press(f"Restore all in {folder.name}")
    visit.press("Restore")
    wait_for(lambda: (folder / "beach.jpg").read_bytes() == originals["b.jpg"])
    visit.press("Empty")
    visit.press("Cancel")
    assert daemon.api("GET", "/vault").json()["originals"] > 0
    visit.press("Empty")
    visit.press("Delete for good")
    visit.sees("0 originals")


def test_a_synced_folder_gets_an_inbox_and_a_held_photo_goes_only_once_accepted(visit, daemon, tmp_path):
    page, synced = visit.page, tmp_path / "Dropbox" / "Shared"
    synced.mkdir(parents=True)
    daemon.configure(review=True)
    visit.go("Folders")
    visit.press("Add a folder")
    visit.picks_folder(synced)
    visit.sees("Dropbox uploads a photo before Photoveil can replace it")
    visit.press("Use an inbox")
    visit.press("Start watching")
    visit.sees(f"Protected copies go to {synced}")
    visit.sees("Emptying the watched folder leaves the copies")

    inbox = daemon.user / "Photoveil inbox" / "Shared"
    (inbox / "held.jpg").write_bytes(photos.with_gps(photos.landscape().reduce(4)))
    (inbox / "cut.jpg").write_bytes(photos.with_gps(photos.landscape().reduce(4))[:900])
    expect(page.get_by_role("navigation")).to_contain_text("2 waiting for you")
    visit.check_accessible()
    visit.press("Dismiss cut.jpg")
    expect(visit.button("Dismiss cut.jpg")).to_have_count(0)  # which moves what is below it
    visit.press("Review held.jpg")
    expect(page.get_by_role("group", name="The photo.")).to_be_visible()
    assert list(synced.iterdir()) == []
    visit.press("Accept")
    wait_for((synced / "held.jpg").exists)
    expect(page.get_by_role("heading", name="Waiting for you")).to_have_count(0)


def watch(daemon, folder, **more):
    folder.mkdir()
    daemon.api("POST", "/folders", json={"path": str(folder), "settle": 0.1} | more).raise_for_status()


def test_a_missing_output_folder_and_a_turn_to_in_place_are_told(visit, daemon, tmp_path):
    out = tmp_path / "out"
    watch(daemon, tmp_path / "in", out=str(out))
    (tmp_path / "in" / "a.jpg").write_bytes(photos.with_gps(photos.landscape().reduce(4)))
    visit.go("Folders")
    visit.sees("1 file done")
    shutil.rmtree(out)
    visit.press("Make it again")
    wait_for(out.exists)
    visit.press("Change")
    visit.page.get_by_text("Protect them in place").click()
    visit.sees("The 1 file that Photoveil has dealt with here will be replaced in place too")
    expect(visit.page.get_by_role("dialog")).not_to_contain_text("only new ones")


def test_a_held_photo_marks_and_names_the_face_that_failed_and_one_click_covers_it(visit, daemon, tmp_path):
    page, out = visit.page, tmp_path / "out"
    daemon.configure(review=True)
    watch(daemon, tmp_path / "in", out=str(out))
    (tmp_path / "in" / "party.jpg").write_bytes(photos.with_gps(photos.landscape().reduce(4)))
    visit.go("History")
    expect(page.get_by_role("row", name="party.jpg")).to_contain_text("It waits for you")

    (job,) = daemon.api("GET", "/jobs").json()["jobs"]
    visit.doctor(f"/jobs/{job['id']}", with_a_failed_cloak)
    visit.go("Folders")
    visit.press("Review party.jpg")
    outline = page.get_by_role("button", name="Face 1, Zoë: Still recognisable")
    expect(outline).to_be_visible()
    visit.waits_for_layout()
    mark, picture = outline.bounding_box(), page.locator("dialog canvas").first.bounding_box()
    assert round((mark["x"] - picture["x"]) / picture["width"] * 160) == FAILED.box[0]
    visit.check_accessible()
    expect(page.get_by_role("group", name="What would help").get_by_role("button")).to_have_text(REMEDIES)
    expect(page.locator("dialog button.primary")).to_have_text(["Stronger cloak"])
    visit.press("Cover the face")
    (face,) = wait_for(lambda: daemon.api("GET", "/jobs").json()["jobs"][0]["faces"], 240)
    assert (tuple(face["box"]), face["action"]) == (FAILED.box, "cover")
    assert not list(out.glob("*.jpg"))


def test_a_held_photo_whose_cloak_was_kept_faint_is_shown_beside_the_strong_one(visit, daemon, tmp_path):
    page, box = visit.page, (60, 45, 90, 110)
    daemon.configure(review=True)
    watch(daemon, tmp_path / "in", out=str(tmp_path / "out"))
    (tmp_path / "in" / "me.jpg").write_bytes(portrait())
    (job,) = wait_for(lambda: daemon.api("GET", "/jobs").json()["jobs"])
    visit.doctor(f"/jobs/{job['id']}", lambda job: with_a_failed_cloak(job, box=box, held_back="age"))
    visit.go("Folders")
    with page.expect_request("**/sample?*") as sample:
        visit.press("Review me.jpg")
    faint, strong = (page.get_by_role("region", name=name, exact=True) for name in ("Faint", "Strong"))
    expect(faint).to_contain_text("Still recognisable")
    expect(strong).to_contain_text("A face search")
    expect(strong.get_by_role("img")).to_be_visible()
    assert "60,45,90,110,cloak,strong" in sample.value.post_data_json["face"]
    visit.press("Keep the look")
    expect(page.get_by_role("dialog")).to_have_accessible_name("me.jpg")

    # A second real cloak would only cost time.
    answer, retries = sample.value.response(), []
    body, headers = answer.body(), answer.headers
    page.route("**/sample?*", lambda route: route.fulfill(body=body, headers=headers))
    page.route("**/retry?*", lambda route: retries.append(route.request.post_data_json) or route.fulfill(json={}))
    visit.press("Stronger cloak")
    visit.press("Use the strong cloak")
    visit.sees("me.jpg will be tried again")
    assert retries == [sample.value.post_data_json]
    assert daemon.api("GET", "/jobs").json()["total"] == 1


def test_a_folder_says_when_it_overrides_people_and_is_not_green_when_paused_or_lost(visit, daemon, tmp_path):
    page, folder = visit.page, tmp_path / "in"
    watch(daemon, folder, out=str(tmp_path / "out"), options={"faces": "cover"})
    visit.sees_step("Watch a folder", done=True)
    visit.go("Folders")
    visit.sees("enrolled people too")
    visit.press("Add a folder")
    visit.picks_folder(folder)
    expect(page.get_by_label("Folder for the copies", exact=True)).to_have_value(str(tmp_path / "out"))
    visit.press("Save")

    daemon.api("POST", "/queue/pause")
    visit.go("Get started")
    visit.sees_step("Watch a folder", done=False)
    visit.sees("Folders are paused")
    visit.go("Folders")
    expect(page.locator(".folder h2 .warn")).to_have_text("Paused")
    visit.press("Resume folders")
    expect(page.locator(".folder h2 .good")).to_have_text("Watching")

    folder.rmdir()
    daemon.api("POST", "/folders/rescan")
    expect(page.locator(".folder h2 .bad")).to_have_text("Not found")
    visit.sees("A folder is not watched")
    visit.go("Get started")
    visit.sees("in is not being watched")
    visit.sees_step("Watch a folder", done=False)
