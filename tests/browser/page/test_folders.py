from playwright.sync_api import expect

from tests import photos
from tests.browser.page.visit import MARKUP
from tests.daemon_process import wait_for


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
    page.get_by_role("switch").check()
    page.get_by_text("Options for this folder").click()
    page.get_by_label("Strength").select_option("Strong")
    page.get_by_text("Anonymised faces").click()
    page.get_by_label("Privacy budget").fill("0")
    visit.press("Smile")
    visit.check_accessible()
    visit.press("Start watching")
    visit.sees("2 photos done")
    visit.sees("Strength: Strong")
    options = daemon.api("GET", "/folders").json()["folders"][0]["options"]
    assert options == {"strength": "strong", "epsilon": 0, "pinned": []}
    visit.sees("2 originals")
    visit.sees(str(folder))
    assert b"SecretCamera" not in (folder / "a.jpg").read_bytes()

    visit.go("History")
    page.get_by_role("button", name="a.jpg").click()
    visit.press("Restore the original")
    visit.press("Restore")
    visit.sees("1 original restored")
    assert (folder / "a.jpg").read_bytes() == originals["a.jpg"]

    visit.go("Folders")
    visit.press("Empty")
    visit.press("Cancel")
    assert daemon.api("GET", "/vault").json()["originals"] > 0
    visit.press("Empty")
    visit.press("Delete for good")
    visit.sees("0 originals")
    visit.press("Stop")
    visit.press("Stop watching")
    visit.sees("No folder is watched")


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

    inbox = daemon.user / "Photoveil inbox" / "Shared"
    (inbox / "held.jpg").write_bytes(photos.with_gps(photos.landscape()))
    (inbox / "cut.jpg").write_bytes(photos.with_gps(photos.landscape())[:900])
    expect(page.get_by_role("navigation")).to_contain_text("2 waiting for you")
    visit.check_accessible()
    visit.press("Dismiss cut.jpg")
    visit.press("Review held.jpg")
    expect(page.get_by_role("img", name="The result")).to_be_visible()
    assert list(synced.iterdir()) == []
    visit.press("Accept")
    wait_for((synced / "held.jpg").exists)
    expect(page.get_by_role("heading", name="Waiting for you")).to_have_count(0)
