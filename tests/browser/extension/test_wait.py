"""The wait in Chromium. A photo arrives where and when it would have, or the user is told that it did not."""

import pytest
from playwright.sync_api import expect

from tests import photos
from tests.browser.extension.same import SameAsWithout, comes_to
from tests.browser.extension.test_held import RAW

NOTHING = {"posts": [], "draft": ["", ""]}


class TestChromium(SameAsWithout):
    @pytest.mark.thorough
    def test_drops_arrive_in_their_order(self, same, save, photo, album, library):
        def meanwhile(user):
            user.drop(save("second.jpg"))
            user.until(lambda: user.is_veiled() or user.value("taken()") == 2)
            user.drop(album / "day 2")
            user.until(lambda: user.is_veiled() or user.value("taken()") == 3)
            user.click_on("#caption")
            user.keys("Enter")

        expected = {"posts": [["Ann", "", "holiday.jpg", "second.jpg", "b.jpg"]], "draft": ["", ""]}
        same(f"chat-{library}", lambda user: user.drop(photo), meanwhile, expected, photos=3)

    def test_three_picks_all_arrive_and_a_document_does_not_overtake(self, same, save, photo):
        def meanwhile(user):
            for path in (save("cv.txt", b"text"), save("third.jpg")):
                user.page.set_input_files("input[type=file]", path)
            user.until(lambda: user.is_veiled() or user.value("taken()") == 3)

        expected = {"posts": [], "draft": ["", "", "holiday.jpg", "cv.txt", "third.jpg"]}
        same("chat-plain", lambda user: user.pick(photo), meanwhile, expected, photos=0)

    @pytest.mark.thorough
    def test_an_input_method_and_a_click_on_the_card_lose_nothing(self, same, photo):
        def start(user):
            user.click()
            user.keys(*"AZ", "ArrowLeft")
            user.copy("image/png", photos.saved(photos.landscape().reduce(4), "PNG"))
            user.keys("Control+v")

        def meanwhile(user):
            if user.is_veiled():
                user.press(user.card.get_by_role("heading"))
            user.keys("f")
            user.compose("^", "ê")
            user.keys(*"te")
            user.compose("に", "日本")

        same("prosemirror", start, meanwhile, ["A[image]fête日本Z"])

    @pytest.mark.thorough
    def test_a_drop_lands_at_its_place_in_prosemirror(self, same, photo):
        def start(user):
            user.click()
            user.keys(*"A", "Enter", *"B")
            user.drop(photo)

        same("prosemirror", start, lambda user: user.keys("C"), ["A[holiday]", "BC"])


@pytest.fixture
def waiting(user, relay, photo):
    """A chat, with a picked photo that is still being protected."""
    relay.jobs_may_end.clear()
    visit = user.open("chat-plain")
    user.pick(photo)
    user.until(lambda: relay.photos)
    return visit


def test_the_page_takes_no_click_and_then_no_enter_and_says_so(user, relay, waiting):
    user.click_on("#post")
    user.click_on("#bob")
    user.click_on("#caption")
    user.keys(*"for Bob", "Enter")
    assert "did not get that click" in user.strip() and "for Bob ⏎" in user.strip()
    relay.jobs_may_end.set()
    user.sees("Your Enter was left out")
    comes_to(user, {"posts": [], "draft": ["", "for Bob", "holiday.jpg"]})
    user.click_on("#post")
    comes_to(user, {"posts": [["Ann", "for Bob", "holiday.jpg"]], "draft": ["", ""]})


@pytest.mark.thorough
def test_escape_cancels_and_the_caption_is_kept_but_not_sent(user, relay, waiting):
    user.click_on("#caption")
    user.keys(*"my cat", "Enter", "Escape")
    user.sees("Your Enter was left out")
    comes_to(user, {"posts": [], "draft": ["", "my cat"]})
    assert waiting.got_nothing() and not user.is_veiled()


@pytest.mark.thorough
def test_a_password_typed_during_the_wait_arrives_but_is_not_shown(user, relay, waiting):
    user.value("caption.type = 'password'")
    user.click_on("#caption")
    user.keys(*"hunter")
    assert "••••••" in user.strip() and "hunter" not in user.strip()
    relay.jobs_may_end.set()
    comes_to(user, {"posts": [], "draft": ["", "hunter", "holiday.jpg"]})


@pytest.mark.thorough
def test_text_that_finds_no_field_is_handed_back(user, relay, waiting):
    user.keys(*"<b>cat")
    relay.jobs_may_end.set()
    user.sees("Copy it from here.<b>cat")


@pytest.mark.parametrize(
    ("change", "back"),
    [
        pytest.param("history.pushState({}, '', '#bob')", "history.back()", marks=pytest.mark.thorough),
        ("bob.click(), attached.redraw()", "who.textContent = 'Ann'"),
        pytest.param("zone.style.display = 'none'", "zone.style.display = ''", marks=pytest.mark.thorough),
    ],
    ids=["another address", "another chat's input", "hidden"],
)
def test_a_page_that_has_moved_on_gets_nothing_until_the_user_sends_it_again(user, relay, save, waiting, change, back):
    user.drop(save("second.jpg"))
    user.value(change)
    relay.jobs_may_end.set()
    missed = user.card.get_by_role("alertdialog", name="The site did not get your photo")
    expect(missed).to_contain_text(["second.jpg", "holiday.jpg"])
    assert user.value("result()") == NOTHING and waiting.got_nothing()
    user.value(back)
    user.press(missed.first.get_by_role("button", name="Discard"))
    expect(missed).to_have_count(1)
    user.choose("Send it to the page as it is now")
    user.sees("Cleaned")
    assert user.value("result()") == {"posts": [], "draft": ["", "", "holiday.jpg"]}
    assert len(relay.photos) == 2


@pytest.mark.parametrize(
    ("way", "change"),
    [("form", "document.forms[0].reset()"), ("modal-dialog", "document.querySelector('dialog').close()")],
)
@pytest.mark.thorough
def test_a_reset_form_and_a_closed_dialog_get_nothing(user, relay, photo, way, change):
    relay.jobs_may_end.clear()
    visit = user.open(way)
    user.pick(photo)
    user.until(lambda: relay.photos)
    user.value(change)
    relay.jobs_may_end.set()
    user.sees("The site did not get your photo")
    assert visit.got_nothing()


@pytest.mark.thorough
def test_a_reload_is_reported_on_the_next_page(user, waiting):
    user.page.reload()
    user.sees("The page was left or reloaded")
    assert waiting.got_nothing() and not user.is_veiled()


@pytest.mark.thorough
def test_a_form_sent_by_enter_has_its_photo_and_the_verdict_outlasts_it(user, relay, photo):
    relay.jobs_may_end.clear()
    visit = user.open("form")
    user.pick(photo)
    user.until(lambda: relay.photos)
    user.keys("Tab", "Enter")
    relay.jobs_may_end.set()
    assert visit.got_only_protected()
    user.page.wait_for_url("**/uploaded")
    user.sees("Cleaned")


@pytest.mark.thorough
def test_a_held_card_leaves_the_keyboard_alone_until_f6(user, save):
    user.open("chat-plain")
    user.pick(save("a.raf", RAW))
    user.sees("Upload held")
    user.click_on("#title")
    user.keys("a", "Tab", " ", "b", "F6")
    expect(user.card.get_by_role("alertdialog")).to_be_focused()
    assert user.value("result()") == NOTHING
    user.card.get_by_role("button", name="Send as it is", exact=True).and_(user.card.locator(":enabled")).press("Enter")
    comes_to(user, {"posts": [], "draft": ["a", " b", "a.raf"]})
    user.until(lambda: not user.is_veiled())
    user.keys("c")
    comes_to(user, {"posts": [], "draft": ["a", " bc", "a.raf"]})


@pytest.mark.thorough
def test_the_window_gets_its_focus_back_only_after_the_photo(user, relay, waiting):
    """Many pages take a focus with no file soon after for a cancelled dialog. Automation has none that takes it."""
    user.value("void addEventListener('focus', () => { window.found ??= taken() })")
    user.value("dispatchEvent(new Event('focus'))")
    relay.jobs_may_end.set()
    user.until(lambda: user.value("window.found") is not None)
    assert user.value("found") == 1


@pytest.mark.thorough
def test_an_open_picker_warms_the_models_for_the_sites_rule(user, daemon, relay):
    daemon.configure(sites={user.site.url: "metadata"})
    user.open("input")
    user.click()
    assert user.until(lambda: relay.queries("/warm")) == ["faces=keep&retrieval=keep&details=keep"]


@pytest.mark.parametrize("way", ["paste", "editor"])
def test_cells_of_a_spreadsheet_are_pasted_as_text_without_their_picture(user, extension, way):
    extension.store(token="")  # any upload would be held
    visit = user.open(way)
    cells = {"text/plain": b"a\tb", "text/html": b"<table><tr><td>a</td><td>b</td></tr></table>"}
    user.copy("image/png", photos.saved(photos.landscape().reduce(4), "PNG"), **cells)
    user.paste()
    pasted = user.value("document.activeElement.value ?? document.activeElement.querySelector('table').innerText")
    assert pasted == "a\tb"
    assert visit.got_nothing() and not user.is_veiled()
