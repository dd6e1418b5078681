"""What the editor asks for, and shows, at each of the user's steps. test_try.py holds the real engine to it."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from photoveil.report import RetrievalReport
from tests import photos
from tests.browser.page.stand_in import StandIn
from tests.browser.page.visit import CHOOSE

PHOTO = photos.saved(Image.new("RGB", (600, 400), "tan"), "PNG")
CROWD = [(40 + 80 * index, 100, 40, 50) for index in range(7)]
MAYBE = (100, 300, 30, 30)
PLATE, BADGE = (300, 300, 90, 20), (450, 250, 50, 16)


def said(box, action):
    return ",".join(map(str, [*box, action]))


def numbers(text):
    return [int(part) for part in text.split(",")[:4]]


class Editing:
    def __init__(self, visit, photo=PHOTO, **finds):
        self.visit, self.page, self.engine = visit, visit.page, StandIn(visit, photo, **finds)
        self.verdict = self.page.locator(".delivery .badge")
        visit.go("Try a photo")
        visit.gives(CHOOSE, "crowd.png", photo, "image/png")
        self.asked()

    def asked(self):
        """Once the result is there."""
        expect(self.page.locator(".outcome")).to_be_visible()
        return self.engine.asked

    def outline(self, name):
        return self.page.locator(f".outline[aria-label^='{name}:']")

    def pick(self, name, item):
        self.outline(name).click()
        self.page.locator(".menu").get_by_role("button", name=item, exact=True).click()
        return self.asked()


def test_two_clicks_show_the_speaker_and_cover_the_crowd_and_each_step_can_be_undone(visit):
    editing = Editing(visit, faces=CROWD, doubtful=[MAYBE])
    expect(editing.verdict).to_have_text("Protected")
    visit.sees("are there more than 7?")
    expect(editing.outline("Face 8")).to_have_css("border-style", "dashed")
    wanted = {said(box, "keep" if box == CROWD[2] else "cover") for box in [*CROWD, MAYBE]}
    assert set(editing.pick("Face 3", "Show only this face, and cover the rest")["face"]) == wanted
    expect(editing.verdict).to_have_text("Done as asked")
    expect(visit.page.get_by_role("radio", name="Result")).to_be_checked()

    dismissed = wanted - {said(MAYBE, "cover")} | {said(MAYBE, "ignore")}
    assert set(editing.pick("Face 8", "Not a face")["face"]) == dismissed
    expect(editing.outline("Face 8")).to_have_count(0)
    visit.choose("Strength", "Strong")
    assert editing.asked().keys() == {"face", "strength"}  # and no seed, which would draw other stand-ins
    for key, faces in ("Control+z", dismissed), ("Control+z", wanted), ("Control+z", set()), ("Control+y", wanted):
        visit.keys(key)
        assert set(editing.asked().get("face", ())) == faces
        assert "strength" not in editing.engine.asked


def test_one_click_says_that_a_face_which_seems_cloaked_is_the_original(visit):
    editing = Editing(visit, faces=[*CROWD[:2], MAYBE], unjudged={CROWD[1]: "seems_cloaked", MAYBE: "doubtful"})
    expect(editing.verdict).to_have_text("Not fully protected")
    expect(editing.outline("Face 3")).to_have_attribute("aria-label", re.compile("Cloaked, in case"))
    visit.page.get_by_role("button", name="This is the original").click()
    expect(editing.verdict).to_have_text("Protected")
    assert editing.asked()["face"] == [said(CROWD[1], "cloak")]


def test_one_click_confirms_a_doubtful_match(visit):
    editing = Editing(visit, faces=CROWD, maybe={CROWD[1]: "<b>Anna", CROWD[4]: "Ben"})
    questions = visit.page.get_by_role("region", name="Maybe someone enrolled").locator(".mark-title h3")
    expect(questions).to_have_text(["Is this <b>Anna?", "Is this Ben?"])
    visit.check_accessible()
    visit.press("Yes, keep <b>Anna")
    visit.sees_in_a_fold("Left visible: <b>Anna. Is face 5 Ben?")
    assert editing.pick("Face 5", "Yes, keep Ben") == {"face": [said(CROWD[n], "keep,confirmed") for n in (1, 4)]}
    expect(questions).to_have_count(0)


def test_boxes_are_drawn_moved_resized_and_removed_with_the_mouse(visit):
    editing = Editing(visit, faces=CROWD[:2])
    visit.drags((60, 120), (60, 220))  # across a face that is not selected
    visit.press("Cover an area")
    visit.drags((20, 80), (200, 180))
    assert editing.asked().keys() == {"box"} and editing.engine.runs == 2
    visit.drags((100, 170), (110, 190))
    assert np.allclose(numbers(*editing.asked()["box"]), [30, 100, 180, 100], atol=2)
    visit.drags((213, 203), (700, 253))
    assert np.allclose(numbers(*editing.asked()["box"]), [30, 100, 570, 150], atol=2)

    box = editing.asked()["box"]
    assert editing.pick("Face 2", "Keep") == {"box": box, "face": [said(CROWD[1], "keep")]}
    editing.outline("Box 1").click()
    visit.press("Remove this box")
    assert "box" not in editing.asked()


def test_the_keyboard_alone_does_the_same(visit):
    editing = Editing(visit, faces=CROWD[:3])
    visit.page.locator(".frame").focus()
    visit.keys("Tab", "ArrowRight", "Enter", "Enter")
    assert editing.asked() == {"face": [said(CROWD[1], "keep")]}
    visit.keys("ArrowRight", "Delete")
    assert editing.asked()["face"][1] == said(CROWD[2], "ignore")

    visit.button("Cover an area").press("Enter")
    visit.keys("ArrowDown", "Shift+ArrowRight", "Shift+ArrowRight", "Enter")
    x, y, width, height = numbers(*editing.asked()["box"])
    assert width > height + 10
    expect(editing.outline("Box 1")).to_be_focused()
    visit.keys("Enter", "Enter", "ArrowLeft", "Escape")
    assert editing.engine.runs == 4
    editing.outline("Box 1").focus()
    visit.keys("Enter", "Enter", "ArrowLeft")
    visit.button("Download").focus()  # a box that is left where it stands counts
    moved = numbers(*editing.asked()["box"])
    assert moved[0] < x and moved[1:] == [y, width, height]


@pytest.mark.parametrize("answer", ["none", "failure"])
def test_choices_outlive_a_cancel_and_a_failure_and_the_file_without_them_is_not_offered(visit, answer):
    editing = Editing(visit, faces=CROWD[:2])
    editing.engine.answer = answer
    visit.choose("Action for face 1", "Cover")
    if answer == "none":
        visit.press("Cancel")
    visit.sees("Your latest choices are kept")
    expect(visit.button("Download")).to_be_disabled()
    expect(editing.verdict).to_have_text("Not ready")
    expect(editing.outline("Face 1")).to_have_accessible_name("Face 1: Not in the file yet")
    visit.press("Drop them")
    expect(visit.button("Download")).to_be_enabled()
    editing.engine.answer = "result"
    visit.press("Undo")
    assert editing.asked() == {"face": [said(CROWD[0], "cover")]}


def test_choices_come_back_after_a_reload_for_the_same_file_only(visit):
    editing = Editing(visit, faces=CROWD[:2])
    chosen = editing.pick("Face 1", "Soften")
    visit.page.reload()
    visit.sees("Choose crowd.png again")
    visit.gives(CHOOSE, "crowd.png", PHOTO + b"other", "image/png")
    assert editing.asked() == {}
    visit.gives("Another file", "renamed.png", PHOTO, "image/png")
    visit.sees("Your choices for this file are back")
    assert editing.asked() == chosen


def test_no_face_is_not_green_and_details_can_be_listed_covered_and_dismissed(visit):
    editing = Editing(visit, details=[("plate", PLATE), ("text", BADGE)])
    expect(editing.verdict).to_have_text("No face found")
    expect(visit.page.locator(".outcome.good")).to_have_count(0)
    visit.choose("What to do with text, plates and codes", "List them")
    expect(editing.outline("Plate 1")).to_have_accessible_name("Plate 1: Readable")
    editing.pick("Plate 1", "Cover")
    asked = editing.pick("Text 1", "Nothing to hide")
    assert asked == {"details": ["warn"], "detail": [said(PLATE, "cover"), said(BADGE, "ignore")]}
    visit.page.get_by_text("Dismissed: 1").click()
    visit.press("Bring back mark 1")
    assert editing.asked()["detail"] == [said(PLATE, "cover")]


def test_a_replaced_face_says_how_and_hiding_that_failed_says_why_and_what_to_do(visit):
    editing = Editing(visit, faces=CROWD[:1], retrieval=RetrievalReport(verdict="still_matches"))
    editing.pick("Face 1", "Replace")
    visit.sees("An average of many other people")
    visit.sees_in_a_fold("No change that was faint enough misled our test search")
    editing.engine.report["retrieval"] = RetrievalReport(verdict="unavailable")
    visit.press("Hide it with the strong setting")
    asked = editing.asked()
    assert asked["strength"] == ["strong"]
    editing.engine.report["retrieval"] = RetrievalReport(verdict="still_matches", cause="too_plain")
    visit.press("Download the models for hiding from image search")
    visit.sees_in_a_fold("as a logo, a wall or a car has")
    assert editing.asked() == asked


def test_nothing_on_the_photo_is_in_the_way_of_anything_else(visit):
    ink = Image.new("RGBA", (600, 400))
    ink.paste("black", (500, 300, 550, 350))
    on_the_line, under_its_label = (250, 100, 100, 100), (285, 205, 30, 30)
    editing = Editing(visit, photos.saved(ink, "PNG"), faces=[on_the_line, under_its_label])
    screen = Image.open(io.BytesIO(visit.page.screenshot())).convert("L")
    assert screen.getpixel(visit.on_photo(480, 325)) - screen.getpixel(visit.on_photo(525, 325)) > 100
    visit.page.mouse.click(*visit.on_photo(300, 215))
    expect(visit.page.locator(".menu h3")).to_have_text("Face 2")
    visit.drags((300, 150), (450, 150))
    expect(visit.page.get_by_role("slider")).not_to_have_attribute("aria-valuenow", "50")
    assert editing.engine.runs == 1
