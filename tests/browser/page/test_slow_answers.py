"""What the user types or clicks counts, however late the daemon answers the step before it."""

from playwright.sync_api import expect

from tests.browser.delays import delayed
from tests.browser.page.test_settings import beside, saved


def test_an_answer_that_arrives_while_the_user_types_leaves_the_text_alone(visit, daemon):
    page, box = visit.page, visit.page.get_by_label("Closeness")
    visit.go("Settings")
    page.get_by_text("Replaced faces").click()
    with delayed(page, "/settings"):
        box.fill("0,5")
        visit.keys("Tab")
        box.fill("7")
        daemon.configure(neutral_names=True)
    expect(page.get_by_label("Neutral file names")).to_be_checked()
    assert (box.input_value(), saved(daemon)["defaults"]["closeness"]) == ("7", 0.5)
    visit.keys("Tab")
    expect(beside(box)).to_contain_text("Not saved")


def test_a_box_that_is_left_unchanged_shows_what_was_saved_elsewhere_meanwhile(visit, daemon):
    page, box = visit.page, visit.page.get_by_label("Closeness")
    visit.go("Settings")
    page.get_by_text("Replaced faces").click()
    box.focus()
    daemon.configure(neutral_names=True, defaults={"closeness": 0.25})
    expect(page.get_by_label("Neutral file names")).to_be_checked()
    visit.keys("Tab")
    expect(box).to_have_value("0.25")


def test_the_answer_to_one_choice_leaves_the_question_about_the_next(visit, daemon):
    page, site = visit.page, "https://photos.example"
    rule = page.get_by_label(f"Rule for {site}", exact=True)
    daemon.configure(sites={site: "metadata"})
    visit.go("Settings")
    rule.focus()
    with delayed(page, "/rules"):
        visit.keys("ArrowDown", "ArrowDown")
        daemon.configure(neutral_names=True)
    expect(page.get_by_label("Neutral file names")).to_be_checked()
    assert (rule.input_value(), saved(daemon)["sites"]) == ("off", {site: "ask"})
    expect(beside(rule)).to_contain_text("would get your originals")


def test_the_keyboard_stays_with_its_site_when_another_rule_goes(visit, daemon):
    first, second = (visit.page.get_by_label(f"Rule for https://{name}.example", exact=True) for name in "ab")
    daemon.configure(sites={f"https://{name}.example": "ask" for name in "abc"})
    visit.go("Settings")
    second.focus()
    daemon.api("PUT", "/rules", json={"sites": {"https://a.example": None}}).raise_for_status()
    expect(first).to_have_count(0)
    assert second.evaluate("(select) => select === document.activeElement")


def test_a_refusal_that_comes_after_the_user_has_left_the_settings_is_still_told(visit):
    visit.go("Settings")
    visit.page.get_by_text("Replaced faces").click()
    with delayed(visit.page, "/settings"):
        visit.page.get_by_label("Closeness").fill("7")
        visit.go("History")
    visit.sees("A setting was not saved")


def test_the_folder_that_was_clicked_is_chosen_even_before_it_is_listed(visit):
    visit.go("Folders")
    visit.press("Add a folder")
    pictures = visit.page.get_by_role("list", name="Folders inside").get_by_role("button", name="Pictures")
    expect(pictures).to_be_visible()
    with delayed(visit.page, "/directories"):
        pictures.click()
        visit.press("Choose this folder")
        expect(visit.page.get_by_role("dialog", name="Watch Pictures")).to_be_visible()


def test_a_dialog_is_gone_as_soon_as_it_is_closed(visit):
    visit.go("Settings")
    visit.press("Add a site")
    close = "async (dialog) => { await dialog.close(); return dialog.isConnected }"
    assert not visit.page.get_by_role("dialog").evaluate(close)
