import http.server
import json
import sys
import threading
from typing import get_args

from playwright.sync_api import expect

from photoveil.options import Attribute, FaceAction, Options
from tests import photos
from tests.browser.conftest import private_daemon
from tests.browser.page.test_history import record_a_month
from tests.browser.page.visit import MARKUP, Visit
from tests.browser.stand_ins import with_a_new_action
from tests.daemon_process import wait_for


def saved(daemon):
    return json.loads(daemon.home.settings.read_text())


def beside(control):
    """What is said in the control's own row."""
    return control.page.locator(".row").filter(has=control).get_by_role("alert")


def test_a_change_is_saved_at_once_and_a_refused_one_says_why(visit, daemon):
    page = visit.page
    visit.go("Settings")
    page.get_by_role("radio", name="Balanced").press("ArrowRight")
    wait_for(lambda: saved(daemon)["defaults"].get("strength") == "strong")
    for folded in ("More options", "Replaced faces", "All models", "Your own models"):
        page.get_by_text(folded).click()
    page.get_by_label("File format").select_option("PNG")
    wait_for(lambda: saved(daemon)["defaults"]["format"] == "png")
    answer = daemon.api("POST", "/protect", data=photos.saved(photos.landscape().reduce(4)))
    assert answer.headers["Content-Type"] == "image/png"
    traits = page.get_by_role("group", name="Traits to keep").get_by_role("button")
    expect(traits).to_have_count(len(get_args(Attribute)))
    traits.last.click()
    wait_for(lambda: set(saved(daemon)["defaults"]["pinned"]) == {*Options.pinned, get_args(Attribute)[-1]})
    for typed in ("0,5", "7"):
        page.get_by_label("Closeness").fill(typed)
        page.keyboard.press("Tab")
        wait_for(lambda: saved(daemon)["defaults"]["closeness"] == 0.5)
    expect(beside(page.get_by_label("Closeness"))).to_contain_text("Not saved")
    page.get_by_label("When a cloak or a new face fails").select_option("Cover it")
    wait_for(lambda: saved(daemon)["defaults"]["fallback"] == "cover")
    expect(page.get_by_role("radiogroup", name="Faces").get_by_role("radio")).to_have_count(len(get_args(FaceAction)))
    page.get_by_label("Keep the history for").select_option("Until I clear it")
    wait_for(lambda: saved(daemon)["retention_days"] is None)

    visit.press("Add a site")
    page.get_by_label("Site", exact=True).fill("Bank.example/passport?id=7")
    page.get_by_label("Rule", exact=True).select_option("Off")
    visit.press("Add")
    expect(page.get_by_label("Rule for https://bank.example", exact=True)).to_have_value("off")
    assert saved(daemon)["sites"] == {"https://bank.example": "off"}

    page.get_by_label("Models folder", exact=True).fill("somewhere")
    page.keyboard.press("Tab")
    expect(beside(page.get_by_label("Models folder", exact=True))).to_contain_text("full path")
    expect(page.get_by_label("Models folder", exact=True)).to_have_value("somewhere")
    assert saved(daemon)["models"] is None
    visit.check_accessible()

    daemon.configure(neutral_names=True)
    expect(page.get_by_label("Neutral file names")).to_be_checked()


def test_quick_clicks_are_all_saved(visit, daemon):
    page = visit.page
    visit.go("Settings")
    expect(page.get_by_text("More options")).to_be_visible()
    reasons = [reason for reason in daemon.api("GET", "/rules").json()["reasons"] if reason != "faces_bare"]
    assert "matches_other_photo" not in reasons
    traits = [name for name in get_args(Attribute) if name not in Options.pinned][:3]
    clicks = [
        *page.locator("[aria-label^='Accept:']").all()[:3],
        *(page.locator(".chip").nth(get_args(Attribute).index(name)) for name in (*traits, traits[0])),
        *(page.locator("[name=Strength]").nth(index) for index in (2, 1, 0)),
        page.get_by_label("Neutral file names"),
    ]
    page.evaluate("all => all.forEach((control) => control.click())", [each.element_handle() for each in clicks])
    wait_for(lambda: saved(daemon).get("neutral_names"))
    settings = daemon.api("GET", "/settings").json()
    assert set(settings["accepted_reasons"]) == set(reasons[:3])
    assert set(settings["defaults"]["pinned"]) == {*Options.pinned, *traits[1:]}
    assert settings["defaults"]["strength"] == "light"
    expect(page.locator("[aria-label^='Accept:']:checked")).to_have_count(3)


def test_a_missing_device_or_folder_and_a_site_that_cannot_be_are_refused_where_they_were_given(
    visit, daemon, tmp_path
):
    page, before = visit.page, saved(daemon)
    visit.go("Settings")
    page.get_by_label("Device").select_option("NVIDIA graphics card" if sys.platform == "darwin" else "Apple graphics")
    expect(beside(page.get_by_label("Device"))).to_contain_text("Not saved")
    expect(page.get_by_label("Device")).to_have_value("auto")
    page.get_by_text("Your own models").click()
    for label in ("Models folder", "Reference set"):
        page.get_by_label(label, exact=True).fill(str(tmp_path / "gone"))
        page.keyboard.press("Tab")
        expect(beside(page.get_by_label(label, exact=True))).to_contain_text("gone")
    visit.press("Add a site")
    page.get_by_label("Site", exact=True).fill("my bank")
    visit.press("Add")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("my bank")
    assert saved(daemon) == before


def test_no_arrow_key_or_single_click_deletes_records_or_gives_a_site_originals(visit, daemon):
    page, site = visit.page, "https://photos.example"
    record_a_month(daemon.home)
    daemon.configure(sites={site: "ask"})
    visit.go("Settings")
    retention, rule = page.get_by_label("Keep the history for"), page.get_by_label(f"Rule for {site}", exact=True)
    for said in ("No record is that old yet", "23 records would be deleted"):
        retention.press("ArrowUp")
        expect(beside(retention)).to_contain_text(said)
    rule.press("ArrowDown")
    expect(beside(rule)).to_contain_text("would get your originals")
    visit.press(f"Remove the rule for {site}")
    visit.press("Cancel")
    assert (saved(daemon)["retention_days"], saved(daemon)["sites"]) == (365, {site: "ask"})
    assert daemon.api("GET", "/jobs").json()["total"] == 30

    visit.press("Turn off")
    expect(beside(rule)).to_have_count(0)  # which moves what is below it
    visit.press("Delete 23 records")
    wait_for(lambda: daemon.api("GET", "/jobs").json()["total"] == 7)
    assert saved(daemon)["sites"] == {site: "off"}


def test_an_action_that_the_engine_gains_is_offered_everywhere(visit):
    page = visit.page
    visit.sees("of 6 done")
    visit.doctor("/actions", with_a_new_action)
    page.reload()
    visit.go("History")
    expect(page.get_by_label("Faces", exact=True)).to_contain_text("Stickered faces")
    visit.go("Settings")
    expect(page.get_by_role("radiogroup", name="Faces")).to_contain_text("Sticker")
    visit.press("Add a site")
    expect(page.get_by_label("Rule", exact=True)).to_contain_text("Sticker faces")


def test_a_damaged_file_is_named_on_every_screen(page, tmp_path):
    daemon = private_daemon(tmp_path)
    daemon.home.folders.write_bytes(b"not a database" * 100)
    with daemon, Visit(page, daemon) as visit:
        (damage,) = wait_for(lambda: daemon.api("GET", "/status").json()["damage"])
        visit.sees("A file is damaged")
        for screen in ("Folders", "History"):
            visit.go(screen)
            visit.sees(damage["message"])


def test_a_broken_settings_file_is_named_by_its_line_and_left_alone(visit, daemon):
    visit.go("Settings")
    visit.sees("High-risk mode")
    sound, broken = daemon.home.settings.read_text(), '{\n  "pack": false,\n  "review": yes\n}'
    daemon.home.settings.write_text(broken)
    visit.sees("settings.json, line 3")
    visit.sees("Not protecting")
    expect(visit.page.get_by_text("High-risk mode")).to_be_hidden()
    assert daemon.home.settings.read_text() == broken
    daemon.home.settings.write_text(sound)
    visit.sees("High-risk mode")


def test_a_revoked_browser_can_protect_no_more(visit, daemon):
    token = daemon.pair()
    visit.go("Settings")
    visit.press("Revoke Test")
    visit.press("Revoke")
    visit.sees("No browser is paired")
    assert daemon.api("GET", "/status", token=token).status_code == 401


def test_a_person_is_enrolled_given_an_action_and_forgotten(visit, daemon):
    page, name = visit.page, f"Zoë {MARKUP}"
    visit.sees_step("Add three photos of yourself", done=False)
    page.goto(f"{daemon.url}/#/settings?add-person")  # as the extension links to it
    page.get_by_label("Name", exact=True).fill(name)
    given = {"temple.jpg": photos.landscape().reduce(4), "me.jpg": photos.head()}
    page.get_by_label("Photos", exact=True).set_input_files(
        [{"name": file, "mimeType": "image/jpeg", "buffer": photos.saved(photo)} for file, photo in given.items()]
    )
    visit.press("Add")
    visit.sees(f"1 photo of {name} added. temple.jpg:")
    visit.choose(f"Action for {name}", "Replace")
    enrolled = [{"name": name, "action": "anonymize", "photos": 1, "photos_wanted": 2}]
    wait_for(lambda: daemon.api("GET", "/people").json()["people"] == enrolled)
    visit.go("Get started")
    visit.press("Add photos")
    expect(page.get_by_label("Name", exact=True)).to_have_value(name)
    more = [photos.saved(photos.head().rotate(angle)) for angle in (-4, 4)]
    page.get_by_label("Photos", exact=True).set_input_files(
        [{"name": "me.jpg", "mimeType": "image/jpeg", "buffer": photo} for photo in more]
    )
    visit.press("Add")
    visit.sees_step("Add three photos of yourself", done=True)
    visit.go("Settings")
    visit.press(f"Forget {name}")
    visit.press("Forget")
    wait_for(lambda: daemon.api("GET", "/people").json()["people"] == [])


def test_the_first_download_shows_its_progress_and_can_be_declined(page, tmp_path):
    over = threading.Event()

    class SlowHub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in ("Content-Length", "99000000"), ("ETag", "0" * 64), ("X-Repo-Commit", "0" * 40):
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(bytes(10 << 20))  # the hub's client counts in such pieces
            over.wait()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), SlowHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        daemon = private_daemon(tmp_path, pack=True)
        daemon.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "127.0.0.1"}
        try:
            with daemon:
                wait_for(lambda: daemon.api("GET", "/models").json()["download"]["done"] == 10 << 20)
                with Visit(page, daemon) as visit:
                    visit.sees("Downloading stronger face models: 10 MB of")
                    visit.press("No thanks")
                    expect(page.get_by_text("Downloading")).to_have_count(0)
                    wait_for(lambda: saved(daemon)["pack"] is False)
        finally:
            over.set()
            hub.shutdown()
