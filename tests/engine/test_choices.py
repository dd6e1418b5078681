"""The file holds exactly the choices that were sent."""

import numpy as np
import pytest
from PIL import Image

from photoveil import DetailChoice, FaceChoice, Options, PhotoveilError, Protector
from photoveil.find.plan import matches
from tests import photos
from tests.engine.test_covers import KEEP, covered, frames_of

COVER = Options(faces="cover", retrieval="keep")


@pytest.fixture(scope="module")
def portrait():
    data = photos.saved(photos.head(), "PNG")
    return data, Protector(COVER).protect(data).report.faces[0].box


def grown(box, by):
    return box[0] - by, box[1] - by, box[2] + 2 * by, box[3] + 2 * by


def holds(mask, box):
    x, y, width, height = box
    return mask[max(y, 0) : y + height, max(x, 0) : x + width].all()


def test_a_find_goes_to_its_closest_choice_whatever_their_order():
    face, around, beside = (10, 10, 100, 100), (5, 5, 110, 110), (60, 10, 100, 100)
    assert matches([around, face, beside], [face]) == {0: 1} and matches([face, around], [face]) == {0: 0}
    assert matches([around], [face]) == {0: 0} and matches([beside], [face]) == {}
    assert matches([around], [face, grown(face, 1)]) == {1: 0}


@pytest.mark.parametrize("order", [1, -1])
def test_a_cover_drawn_closely_around_a_face_outlives_keeping_that_face(portrait, order):
    data, face = portrait
    drawn = grown(face, 4)
    result = Protector(KEEP).protect(data, choices=[FaceChoice(drawn, "cover"), FaceChoice(face, "keep")][::order])
    assert holds(covered(frames_of(result.data)[0]), drawn)
    told = [(each.chosen, each.added, each.action, each.under_cover) for each in result.report.faces]
    assert told == [(face, False, "keep", True), (drawn, True, "cover", False)]


def test_a_cover_that_is_taken_for_a_found_face_still_holds_all_of_its_box(portrait):
    data, (x, y, width, height) = portrait
    drawn = (x, y + height // 4, width, height)
    result = Protector(KEEP).protect(data, choices=[FaceChoice(drawn, "cover")])
    assert holds(covered(frames_of(result.data)[0]), drawn)
    assert [(each.box, each.chosen, each.added) for each in result.report.faces] == [(portrait[1], drawn, False)]


def test_what_is_plainly_a_face_cannot_be_dismissed_and_counts_as_kept(portrait):
    data, face = portrait
    for added in ([], [FaceChoice((face[0], face[1] + face[3] // 2, *face[2:]), "cover")]):
        report = Protector(COVER).protect(data, choices=[FaceChoice(face, "ignore"), *added]).report
        assert (report.faces[0].box, report.faces[0].verdict) == (face, "kept")
        assert (report.ignored, report.outcome) == ((), "as_asked")


def test_a_dismissed_find_is_untouched_and_counts_for_nothing(portrait, monkeypatch):
    data, face = portrait
    monkeypatch.setattr("photoveil.find.plan.CLEAR", 99)
    result = Protector(COVER).protect(data, choices=[FaceChoice(face, "cover"), FaceChoice(face, "ignore")])
    assert (frames_of(result.data)[0] == frames_of(data)[0]).all()
    assert (result.report.faces, result.report.ignored, result.report.outcome) == ((), (face,), "cleaned")
    assert "1 find was dismissed." in result.report.detail


def test_a_face_is_moved_by_dismissing_it_and_adding_another(portrait):
    data, face = portrait
    moved = (face[0] + 6, *face[1:])
    report = Protector(COVER).protect(data, choices=[FaceChoice(face, "ignore"), FaceChoice(moved, "cover")]).report
    assert [(each.box, each.added, each.verdict) for each in report.faces] == [(moved, True, "hidden")]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_a_box_is_exactly_its_rectangle_in_every_frame_and_no_face(mode):
    frames = [photos.landscape().crop((200 + 9 * n, 250, 400 + 9 * n, 350)).convert(mode) for n in range(2)]
    if mode == "RGBA":
        frames[0].putalpha(Image.linear_gradient("L").resize(frames[0].size).point(lambda value: max(value, 1)))
    data = photos.saved(frames[0], "PNG", save_all=True, append_images=frames[1:])
    options = Options(faces="keep", retrieval="keep", cover="blur", box=("20,30,152,62", "0,0,5,5"))
    result = Protector(options).protect(
        data, choices=[DetailChoice((190, -5, 40, 20)), DetailChoice((0, 0, 5, 5), "ignore")]
    )
    wanted = np.zeros((100, 200), bool)
    wanted[30:92, 20:172] = wanted[:15, 190:] = True
    for before, after in zip(frames_of(data), frames_of(result.data), strict=True):
        assert (after == before)[~wanted].all() and len(np.unique(after[wanted], axis=0)) == 1
    report = result.report
    assert [(each.kind, each.verdict) for each in report.details] == [("box", "hidden")] * 4
    assert (report.details[0].box, report.faces, report.outcome) == ((20, 30, 152, 62), (), "protected")


def test_a_box_that_did_not_reach_the_file_is_not_called_hidden(portrait, monkeypatch):
    monkeypatch.setattr("photoveil.render.paint_cover", lambda *_: None)
    report = Protector(KEEP).protect(portrait[0], choices=[DetailChoice(portrait[1])]).report
    assert (report.details[0].verdict, report.reasons) == ("still_readable", ("detail_still_readable",))


def test_a_box_outside_the_photo_is_refused(portrait):
    with pytest.raises(PhotoveilError, match="lies outside the photo, which is 190 x 200"):
        Protector(KEEP).protect(portrait[0], choices=[DetailChoice((190, 0, 5, 5))])


@pytest.mark.parametrize(
    "given", [{"box": ("1,2,3",)}, {"box": ("1,2,0,4",)}, {"face": ("1,2,3,4",)}, {"detail": ("1,2,3,4,cloak",)}]
)
def test_a_badly_written_place_is_refused(given):
    with pytest.raises(PhotoveilError, match="must be written like 10,20,80,100"):
        Options(**given)


def test_a_written_cloak_may_name_its_strength():
    assert Options(face=("1,2,30,40,cloak,strong",)).choices() == [
        FaceChoice((1, 2, 30, 40), "cloak", strength="strong")
    ]
    for text in "1,2,30,40,cover,strong", "1,2,30,40,cloak,mighty", "1,2,30,40,strong", "1,2,30,40,cloak,":
        with pytest.raises(PhotoveilError, match="must be written like"):
            Options(face=(text,))
