"""No ordinary step in the editor takes protection away."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.page.test_editor import BADGE, CROWD, PHOTO, PLATE, Editing, numbers, said

DETAIL_MODE = "What to do with text, plates and codes"


def test_a_drag_on_a_find_moves_the_view_and_never_its_box(visit):
    editing = Editing(visit, faces=CROWD[:3], details=[("plate", PLATE)])
    visit.choose(DETAIL_MODE, "Cover them")
    editing.asked()
    for name, (x, y, *_) in ("Face 2", CROWD[1]), ("Plate 1", PLATE):
        editing.outline(name).click()
        visit.keys("Escape")
        visit.drags((x + 10, y + 5), (x + 10, y + 80))
    visit.press("Face 3")  # which zooms to it
    before = visit.on_photo(0, 0)
    visit.drags((220, 120), (190, 120))
    assert editing.asked() == {"details": ["cover"]}
    assert visit.on_photo(0, 0) != before


def test_a_drag_on_a_zoomed_cover_of_the_users_moves_the_view_too(visit):
    editing = Editing(visit)
    visit.press("Add a face")
    visit.drags((280, 150), (330, 210))
    drawn = editing.asked()
    visit.press("Face 1")
    visit.drags((305, 180), (270, 180))
    assert editing.asked() == drawn


def test_a_larger_cover_is_added_to_what_a_find_has(visit):
    editing = Editing(visit, faces=CROWD[1:2])
    editing.pick("Face 1", "Cover a larger area")
    visit.keys(*["ArrowDown"] * 20, "Enter")
    assert editing.asked().keys() == {"box"}
    expect(editing.outline("Face 1")).to_have_accessible_name("Face 1: Cloaked")


@pytest.mark.parametrize("mode", ["Don\N{RIGHT SINGLE QUOTATION MARK}t look", "Cover them"])
def test_a_cover_on_a_text_outlives_a_change_of_what_is_looked_for(visit, mode):
    editing = Editing(visit, details=[("plate", PLATE), ("text", BADGE)])
    visit.choose(DETAIL_MODE, "List them")
    editing.pick("Text 1", "Cover")
    visit.choose(DETAIL_MODE, mode)
    assert editing.asked().get("detail") == [said(BADGE, "cover")]


def test_each_photo_keeps_its_choices_while_others_are_edited(visit):
    editing = Editing(visit, faces=CROWD[:2])
    first = editing.pick("Face 1", "Cover")
    visit.gives("Another file", "second.png", PHOTO + b"other", "image/png")
    visit.sees("second.png")
    second = editing.pick("Face 2", "Soften")
    for name, photo, chosen in ("crowd.png", PHOTO, first), ("second.png", PHOTO + b"other", second):
        visit.gives("Another file", name, photo, "image/png")
        visit.sees(name)
        assert editing.asked() == chosen


def test_one_click_on_a_missed_face_gives_a_box_that_must_be_sized_before_the_download(visit):
    editing = Editing(visit, faces=CROWD[:1])
    visit.press("Mark it")
    visit.page.mouse.click(*visit.on_photo(400, 190))
    assert editing.asked() == {}
    visit.sees("until the whole head is inside")
    visit.page.get_by_role("radio", name="Balanced").focus()
    expect(visit.button("Download")).to_be_disabled()
    visit.check_accessible()
    visit.drags((373, 157), (297, 77))
    visit.drags((427, 223), (503, 323))
    assert editing.asked() == {}
    visit.press("Cover this")
    assert np.allclose(numbers(*editing.asked()["face"]), [300, 80, 200, 240], atol=3)
    expect(visit.button("Download")).to_be_enabled()
