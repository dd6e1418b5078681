"""Each way to upload, with a page that reads all it can. Each is also run without the extension, where it must leak."""

import pytest

from tests import photos
from tests.browser.extension.conftest import TAKEN
from tests.browser.extension.same import html_with
from tests.browser.extension.user import User

PICKS = """input label detached-click detached-show-picker detached-dispatch detached-label detached-shadow
    removed-after-click stopped-click open-shadow closed-shadow shadow-dispatch same-origin-frame cross-origin-frame
    sandboxed-frame srcdoc-frame blob-frame data-frame blank-frame written-frame""".split()  # noqa: SIM905
DROPS = ["input", "drop", "drop-entries", "drop-handles", "drop-closed-shadow", "cross-origin-frame"]


@pytest.fixture(scope="module")
def tab(extension):
    yield extension.new_tab()
    extension.close_tabs()


@pytest.fixture
def user(extension, daemon, site, tab):
    extension.reset(daemon)
    return User(tab, site)


@pytest.fixture
def both(user, unprotected_user):
    def both(way, act, count=1):
        control = unprotected_user.switch(way)
        act(unprotected_user)
        assert not any(file.protected for file in control.wait("uploaded", count))
        visit = user.switch(way)
        act(user)
        user.until(lambda: len(visit.uploaded) >= count)
        assert visit.got_only_protected(count)
        assert len(visit.uploaded) == count
        assert str(TAKEN * 1000) not in {file.modified_ms for file in visit.uploaded + visit.seen}
        return sorted(file.name for file in visit.uploaded), sorted(file.name for file in control.uploaded)

    return both


@pytest.mark.parametrize("way", PICKS)
def test_a_picked_photo_arrives_protected(both, photo, way):
    assert both(way, lambda user: user.pick(photo))[0] == ["holiday.jpg"]


@pytest.mark.parametrize("way", DROPS)
def test_a_dropped_photo_arrives_protected(both, photo, way):
    assert both(way, lambda user: user.drop(photo))[0] == ["holiday.jpg"]


def test_files_put_into_an_input_without_a_click_are_taken_out(both, photo):
    both("open-shadow", lambda user: user.page.set_input_files("input", photo))


def test_options_set_by_the_pages_click_listener_count(both, photo, save):
    both("late-options", lambda user: user.pick(photo, save("second.jpg")), count=2)


@pytest.mark.parametrize(("way", "act"), [("folder-input", "pick"), ("drop-entries", "drop"), ("drop-handles", "drop")])
def test_a_folder_keeps_its_paths(both, album, way, act):
    names, native = both(way, lambda user: getattr(user, act)(album), count=2)
    assert names == native == ["album/a.jpg", "album/day 2/b.jpg"]


@pytest.mark.parametrize("way", ["paste", "editor", "clipboard-read"])
@pytest.mark.parametrize("kind", ["image/png", "text/html"])
def test_a_copied_photo_arrives_protected(both, photo, way, kind):
    data = html_with(photo).encode() if kind == "text/html" else photos.saved(photos.landscape().reduce(4), "PNG")

    def paste(user):
        user.copy(kind, data)
        user.click() if way == "clipboard-read" else user.paste()

    both(way, paste)


def test_a_photo_inside_dropped_html_arrives_protected(both, photo):
    both("editor", lambda user: user.drop(items=[{"mimeType": "text/html", "data": html_with(photo)}]))


def test_pasted_html_keeps_its_text_and_runs_no_script(user, photo):
    visit = user.switch("editor")
    markup = html_with(photo) + '<img src="missing" onerror="window.ran = true"><b>bold</b>'
    user.drop(items=[{"mimeType": "text/html", "data": markup}])
    assert visit.got_only_protected()
    inserted = user.page.inner_html("[contenteditable]")
    assert "Look" in inserted and "bold" in inserted and "onerror" not in inserted


# Automation cannot answer the browser's own File System Access dialogs, so these have no run without the extension.
@pytest.mark.parametrize("way", ["open-file-picker", "react-dropzone-handles", "browser-fs-access"])
def test_the_file_system_access_picker_gives_protected_photos(user, photo, libraries, way):
    visit = user.switch(way)
    user.pick(photo)
    assert visit.got_only_protected()


def test_the_directory_picker_gives_protected_photos(user, album):
    visit = user.switch("directory-picker")
    user.pick(album)
    assert visit.got_only_protected(2)
    assert sorted(file.name for file in visit.uploaded) == ["album/a.jpg", "album/day 2/b.jpg"]


def test_a_folder_that_a_site_wants_to_edit_is_refused_with_the_reason(user):
    visit = user.switch("directory-editor")
    user.click()
    user.sees("wants to edit a folder")
    assert visit.wait("cancelled") == [b"NotAllowedError"]


def test_a_drop_finds_the_zone_under_an_overlay_that_has_gone(user, relay, photo):
    relay.jobs_may_end.clear()
    visit = user.switch("drop")
    user.page.evaluate("() => void add('div', {id: 'overlay'}, document.querySelector('div'))")
    user.drop(photo)
    user.until(lambda: relay.photos)
    user.page.evaluate("() => overlay.remove()")
    relay.jobs_may_end.set()
    assert visit.got_only_protected()
