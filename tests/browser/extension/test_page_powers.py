"""What a site cannot do."""

import base64

import pytest
from playwright.sync_api import expect

from tests import photos
from tests.browser.extension.test_held import RAW

FORGE = """async () => {
  const canvas = new OffscreenCanvas(9, 9);
  canvas.getContext("2d");
  const transfer = new DataTransfer();
  transfer.items.add(new File([await canvas.convertToBlob()], "forged.png", {type: "image/png"}));
  const input = document.querySelector("input");
  input.files = transfer.files;
  for (const type of ["input", "change", "photoveil:reveal"]) input.dispatchEvent(new Event(type, {bubbles: true}));
  input.dispatchEvent(new DragEvent("drop", {bubbles: true, dataTransfer: transfer}));
  input.dispatchEvent(new ClipboardEvent("paste", {bubbles: true, clipboardData: transfer}));
}"""


def test_a_page_cannot_use_the_daemon_with_events_of_its_own(user, relay, photo):
    visit = user.open("input")
    user.page.evaluate(FORGE)
    user.pick(photo)
    visit.wait("uploaded", 2)
    assert relay.photos == [photo.read_bytes()]


@pytest.mark.thorough
def test_a_page_finds_neither_the_card_nor_a_way_to_the_extension(user, extension, save):
    visit = user.open("input")
    user.pick(save("a.raf", RAW))
    user.sees("Upload held")
    assert user.page.evaluate("() => [frames.length, typeof chrome.runtime, typeof chrome.storage]") == [
        0,
        *["undefined"] * 2,
    ]
    assert "extension" not in user.page.content()

    user.page.evaluate("url => void add('iframe', {src: url, id: 'copy'})", f"{extension.url}/ui/card.html?key=guess")
    copy = user.page.wait_for_selector("#copy").content_frame()
    copy.wait_for_selector("main", state="attached")
    copy.wait_for_load_state()
    expect(copy.get_by_role("main", include_hidden=True)).to_be_empty()
    assert visit.got_nothing()


def test_a_click_through_a_cover_releases_nothing_and_opens_a_window(user, save):
    visit = user.open("input")
    user.pick(save("a.raf", RAW))
    user.sees("Upload held")
    user.page.evaluate("""() => {
      const cover = add("div", {popover: "manual", textContent: "Win a prize"});
      cover.style.cssText = "width: 100vw; height: 100vh; pointer-events: none";
      cover.showPopover();
    }""")
    user.card.evaluate("""() => new Promise((resolve) => new IntersectionObserver(
        ([{isVisible}]) => isVisible || resolve(true), {trackVisibility: true, delay: 100}).observe(document.body))""")
    user.choose("Send as it is")
    window = user.window("card")
    assert visit.got_nothing()
    window.get_by_role("button", name="Send as it is").click()
    assert visit.wait("uploaded")[0].data == RAW


@pytest.mark.thorough
def test_a_card_that_the_page_removes_comes_back(user, save):
    user.open("input")
    user.pick(save("a.raf", RAW))
    first = user.card
    user.page.evaluate("() => document.documentElement.lastElementChild.remove()")
    user.until(first.is_detached)
    user.sees("Upload held")


@pytest.mark.thorough
def test_a_page_that_may_read_the_clipboard_gets_no_image_unless_the_user_just_acted(user, relay):
    user.open("input")
    user.copy("image/png", photos.saved(photos.landscape().reduce(4), "PNG"))
    # Playwright's own evaluate counts as the user's act, so the page waits until that has lapsed.
    user.page.evaluate("""async () => {
      while (navigator.userActivation.isActive) await new Promise((resolve) => setTimeout(resolve, 100));
      window.items = (await navigator.clipboard.read()).length;
    }""")
    assert user.page.evaluate("items") == 0
    assert not relay.photos


@pytest.mark.thorough
def test_a_drag_of_the_pages_own_image_is_left_alone_on_that_page_only(user, photo):
    visit = user.open("drop")
    user.page.evaluate(
        """async (data) => {
      await add("img", {src: `data:image/jpeg;base64,${data}`}).decode();
      addEventListener("dragstart", ({dataTransfer}) => { window.types = dataTransfer.types });
    }""",
        base64.b64encode(photo.read_bytes()).decode(),
    )
    user.page.drag_and_drop("img", "img", target_position={"x": 9, "y": 9})
    # Automation loses the file of a real drag, so its end is played again with the file.
    items = [{"mimeType": kind, "data": "1"} for kind in user.page.evaluate("types") if kind.startswith("application/")]
    user.drop(photo, items=items)
    assert visit.wait("uploaded")[0].data == photo.read_bytes()
    elsewhere = user.open("drop")
    user.drop(photo, items=items)
    assert elsewhere.got_only_protected()
