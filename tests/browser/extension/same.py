"""The user acts while a photo is being protected. The site must end up as it does without the extension.

Each browser's tests inherit these, and supply the fixtures `user`, `unprotected` and `relay`.
"""

import base64
from contextlib import suppress

import pytest

LIBRARIES = ["react-dropzone", "uppy", "filepond", "dropzone"]


def html_with(photo):
    return f'<p>Look <img alt="photo" src="data:image/jpeg;base64,{base64.b64encode(photo.read_bytes()).decode()}"></p>'


def comes_to(user, expected):
    with suppress(AssertionError):
        user.until(lambda: user.value("result()") == expected)
    assert (found := user.value("result()")) == expected, found


class SameAsWithout:
    @pytest.fixture
    def same(self, user, unprotected, relay, libraries):
        def same(way, start, meanwhile, expected, photos=1):
            with unprotected() as control:
                visit = control.open(way)
                start(control)
                control.until(lambda: control.value("taken()"))
                meanwhile(control)
                comes_to(control, expected)
                assert not any(file.protected for file in visit.wait("uploaded", photos))
            relay.jobs_may_end.clear()
            visit = user.open(way)
            start(user)
            user.until(lambda: relay.photos)
            meanwhile(user)
            assert visit.got_nothing()
            relay.jobs_may_end.set()
            comes_to(user, expected)
            assert visit.got_only_protected(photos)

        return same

    @pytest.fixture(params=LIBRARIES)
    def library(self, request):
        return request.param

    def test_a_caption_and_its_enter_follow_the_picked_photo(self, same, photo, library):
        def meanwhile(user):
            user.click_on("#title")
            user.keys("Tab", *"my cta", "Backspace", "Backspace", *"at", "Enter", *"next")

        expected = {"posts": [["Ann", "my cat", "holiday.jpg"]], "draft": ["", "next"]}
        same(f"chat-{library}", lambda user: user.pick(photo), meanwhile, expected)

    def test_pastes_and_typing_reach_prosemirror_in_their_order(self, same, photo):
        def start(user):
            user.click()
            user.keys(*"AZ", "ArrowLeft")
            user.copy("text/html", html_with(photo).encode())
            user.keys("Control+v")

        def meanwhile(user):
            user.keys(*" one", "Enter", "Control+v", *" twoo", "Backspace")
            user.copy("text/plain", b"!")
            user.keys("Control+v")

        same("prosemirror", start, meanwhile, ["ALook [photo] one", "Look [photo] two!Z"], photos=2)

    @pytest.mark.thorough
    def test_editing_keys_work_in_a_plain_field(self, same, photo):
        def meanwhile(user):
            user.click_on("#caption")
            user.keys(*"xx", "Control+a", *"b c word", "Control+Backspace", "Home", "a", "End", "ArrowLeft")
            user.keys("Delete", "Shift+ArrowLeft", "d", "Enter", "Shift+Tab", "t")

        expected = {"posts": [["Ann", "ab d", "holiday.jpg"]], "draft": ["t", ""]}
        same("chat-plain", lambda user: user.pick(photo), meanwhile, expected)

    @pytest.mark.thorough
    def test_an_input_that_the_site_draws_anew_gets_the_photo(self, same, photo):
        def meanwhile(user):
            user.value("attached.redraw()")
            user.click_on("#caption")
            user.keys("Enter")

        expected = {"posts": [["Ann", "", "holiday.jpg"]], "draft": ["", ""]}
        same("chat-react-dropzone", lambda user: user.pick(photo), meanwhile, expected)

    @pytest.mark.thorough
    def test_typing_outside_the_frame_that_gets_the_photo_waits_too(self, same, photo):
        def meanwhile(user):
            user.until(lambda: user.value("taken()") or user.is_veiled())
            user.click_on("#caption")
            user.keys(*"hi", "Enter")

        same("framed-chat", lambda user: user.pick(photo, in_frame=True), meanwhile, ["holiday.jpg", "hi"])
