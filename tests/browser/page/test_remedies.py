"""What the page says and offers when a face has failed."""

import pytest
from playwright.sync_api import expect

from tests.browser.page.stand_in import StandIn
from tests.browser.page.test_editor import CROWD, MAYBE, PHOTO, Editing, said
from tests.browser.stand_ins import REMEDIES

BELOW_STRONG, ALWAYS = ("light", "balanced"), ("light", "balanced", "strong")
ENROLL = "Add three other photos of this person: the cloak then works better"


def files(*names, data=PHOTO):
    return [{"name": name, "mimeType": "image/png", "buffer": data} for name in names]


def test_failing_faces_come_first_and_each_remedy_is_for_them_alone(visit):
    editing = Editing(visit, faces=CROWD, fails={CROWD[5]: BELOW_STRONG, CROWD[6]: ALWAYS}, doubtful=[MAYBE])
    expect(editing.verdict).to_have_text("Not fully protected")
    lists = visit.page.locator(".findings")
    expect(lists.locator("> h3")).to_have_text(["Needs a look", "Maybe a face", "All faces", "Text, plates and codes"])
    expect(lists.first.locator(".mark-title h3")).to_have_text(["Face 6", "Face 7"])
    remedies = visit.page.get_by_role("group", name="What would help").get_by_role("button")
    expect(remedies).to_have_text(["Stronger cloak", "Replace 2 faces", "Soften 2 faces", "Cover 2 faces", ENROLL])
    expect(visit.page.locator("button.primary")).to_have_text(["Stronger cloak"])
    visit.check_accessible()
    assert visit.downloads("Download anyway")[0].endswith(".needs-a-look.png")
    assert editing.pick("Face 6", "Stronger cloak") == {"face": [said(CROWD[5], "cloak,strong")]}
    visit.press("Stronger cloak")
    visit.sees("It has a strong cloak of its own")
    assert editing.asked() == {"face": [said(box, "cloak,strong") for box in CROWD[5:]]}
    expect(remedies).to_have_text([*REMEDIES[1:], ENROLL])
    visit.press("Cover the face")
    assert editing.asked() == {"face": [said(CROWD[5], "cloak,strong"), said(CROWD[6], "cover")]}
    expect(editing.verdict).to_have_text("Protected")


def test_the_chance_in_words_agrees_with_the_bar_and_is_never_understated(visit):
    words = {
        0.01: "is unlikely to find this person: about 5% or less.",
        0.05: "is unlikely to find this person: about 5% or less.",
        0.15: "is unlikely to find this person: about 15%.",
        0.16: "may find this person: about 20%.",
    }
    editing = Editing(visit, faces=CROWD[:4])
    editing.engine.chances = dict(zip(CROWD, words, strict=False))
    visit.choose("Strength", "Light")
    visit.sees("Light often fails")
    expect(visit.page.locator(".face > .hint")).to_have_text([f"A face search {each}" for each in words.values()])


def test_a_cloak_that_was_kept_faint_is_shown_beside_the_strong_one_and_the_user_chooses(visit):
    fails = {CROWD[0]: BELOW_STRONG, CROWD[1]: ALWAYS}
    editing = Editing(visit, faces=CROWD[:3], fails=fails, held_back="age")
    faint, strong = (visit.page.get_by_role("region", name=name, exact=True) for name in ("Faint", "Strong"))
    visit.sees("may change how old the face looks")
    expect(faint).to_contain_text("Still recognisable")
    expect(strong).to_contain_text("Cloaked")
    left, right = (column.get_by_role("img").bounding_box() for column in (faint, strong))
    assert left["y"] == right["y"] and left["width"] > 280
    visit.check_accessible()
    visit.button("Use the strong cloak").dblclick()
    expect(strong).to_contain_text("Still recognisable")
    visit.press("Keep the look")
    expect(editing.outline("Face 1")).to_have_accessible_name("Face 1: Cloaked")
    assert editing.asked() == {"face": [said(CROWD[0], "cloak,strong")]}

    visit.press("Stronger cloak")  # it asks again, and changes nothing unseen
    expect(strong).to_contain_text("Still recognisable")
    visit.keys("Escape")
    expect(editing.outline("Face 2")).to_have_accessible_name("Face 2: Still recognisable")
    expect(visit.button("Download anyway")).to_be_enabled()


def test_a_failed_face_leads_to_enrolling_and_the_photo_is_tried_again(visit, daemon):
    editing = Editing(visit, faces=CROWD[:1], fails={CROWD[0]: ALWAYS})
    visit.page.route("**/api/v1/people/Zo*/photos?*", lambda route: route.fulfill(json={}))
    visit.press(ENROLL)
    visit.sees("keeps a small crop of the face from each photo")
    visit.page.get_by_label("Name", exact=True).fill("Zoe")
    visit.page.get_by_label("Photos", exact=True).set_input_files(files("a.png", "b.png", "c.png"))
    editing.engine.fails = {}
    visit.press("Add")
    visit.sees("3 photos of Zoe added")
    expect(editing.verdict).to_have_text("Protected")


@pytest.mark.parametrize(("fails", "suggested"), [(("light",), ["Use Balanced"]), (ALWAYS, [])])
def test_choosing_a_strength_suggests_the_faintest_that_passed_on_that_face(visit, fails, suggested):
    StandIn(visit, PHOTO, faces=[CROWD[0], (300, 100, 120, 150)], fails={(300, 100, 120, 150): fails})
    visit.gives("Choose a photo", "me.png", PHOTO, "image/png")
    visit.sees("Balanced is the faintest strength that hid this face" if suggested else "No strength hid this face")
    expect(visit.page.locator(".suggested button.primary")).to_have_text(suggested)
    visit.check_accessible()
    visit.page.get_by_role("group", name="Which face").get_by_role("button", name="Face 1").click()
    expect(visit.page.locator("button.primary")).to_have_text(["Use Light"])


def test_a_copy_is_compared_with_the_users_other_photos_and_a_face_that_matches_can_be_replaced(visit):
    editing = Editing(visit, faces=CROWD[:2])
    with visit.page.expect_file_chooser() as chooser:
        visit.press("Pick photos to compare")
    chooser.value.set_files(files("posted.png", "<b>old.png", "temple.png", "cloaked.png"))
    part = visit.page.get_by_role("region", name="My other photos")
    lines = part.locator(".matches").filter(has_text="Face 1").locator(".spread")
    expect(lines).to_have_text(
        ["posted.pngStill matches", "<b>old.pngDoes not match", "temple.pngNever matched", "cloaked.pngStill matches"]
    )
    assert editing.engine.checked == ["original", "protected", *["against"] * 4]
    expect(part).to_contain_text("Two cloaked photos of one person can match each other")
    visit.check_accessible()
    visit.press("Replace the face")
    expect(lines.first).to_have_text("posted.pngDoes not match")
    assert editing.asked() == {"face": [said(CROWD[0], "anonymize")]}

    refusal = {"code": "not_an_image", "message": "This is not an image."}
    visit.page.route("**/api/v1/check?*", lambda route: route.fulfill(status=415, json=refusal))
    visit.choose("Action for face 2", "Cover")
    expect(part).to_contain_text("They could not be compared. This is not an image.")
    expect(lines).to_have_count(0)
