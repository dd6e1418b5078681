"""Judging a copy that could have come from anywhere."""

import io
from dataclasses import replace

import pytest
from PIL import Image

from photoveil import Options, PhotoveilError, Protector
from photoveil.judge import copies
from photoveil.runtime.model_set import built_in_checker
from tests import photos

CHECK = Options(retrieval="keep")


def changed(data, change):
    return photos.saved(change(Image.open(io.BytesIO(data))))


REFRAMED = {
    "shrunk": lambda image: image.resize((384, 384)),
    "cropped": lambda image: image.crop((100, 20, 500, 300)),
    "cropped to the same shape": lambda image: image.crop((150, 0, 450, 300)),
    "mirrored": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned and enlarged": lambda image: image.rotate(90).crop((0, 100, 400, 450)).resize((800, 700)),
}


@pytest.mark.parametrize("change", REFRAMED.values(), ids=REFRAMED)
def test_a_protected_copy_is_told_from_an_unprotected_one_however_it_is_framed(cloaked, change):
    original, result = cloaked
    (hidden,), (bare,) = (Protector(CHECK).check(original, changed(d, change)).faces for d in (result.data, original))
    assert (hidden.verdict, bare.verdict) == ("hidden", "still_matches") and hidden.chance >= 0.05


@pytest.mark.parametrize("change", REFRAMED.values(), ids=REFRAMED)
def test_a_face_that_the_detector_misses_in_the_copy_is_still_measured(monkeypatch, change):
    monkeypatch.setattr(copies, "find_faces", lambda *_, **__: [])
    original = photos.saved(photos.astronaut())
    report = Protector(CHECK).check(original, changed(original, change))
    assert report.faces[0].chance > 0.8 and report.faces[0].similarity[built_in_checker().name] > 0.85
    assert (report.outcome, report.notes) == ("needs_a_look", ())


def test_a_face_that_was_cut_off_is_gone_and_the_one_that_is_left_does_not_stand_in_for_it(pair):
    gone, left = Protector(CHECK).check(pair[0], changed(pair[0], lambda image: image.crop((400, 0, 1024, 600)))).faces
    assert (gone.verdict, gone.similarity[built_in_checker().name], left.verdict) == ("hidden", 0, "still_matches")


def test_a_copy_that_cannot_be_lined_up_is_not_called_protected(cloaked, monkeypatch):
    monkeypatch.setattr(copies, "in_the_originals_frame", lambda *_: None)
    report = Protector(CHECK).check(cloaked[0], changed(cloaked[1].data, REFRAMED["cropped"]))
    assert (report.reasons, [note.code for note in report.notes]) == (("face_still_matches",), ["copy_not_placed"])


def test_a_copy_that_holds_a_location_is_not_called_protected(cloaked):
    original, result = cloaked
    report = Protector(CHECK).check(original, photos.with_gps(Image.open(io.BytesIO(result.data))))
    assert (report.outcome, report.reasons) == ("needs_a_look", ("metadata_left",))
    assert "location" in report.warnings[0] and "Metadata removed" not in report.summary


@pytest.mark.parametrize(("style", "extent"), [("solid", "face"), ("emoji", "face"), ("solid", "head")])
@pytest.mark.parametrize("scale", [1, 4])
def test_a_covered_face_is_called_covered(style, extent, scale):
    original = photos.saved(photos.head().reduce(scale))
    covered = Protector(replace(CHECK, faces="cover", cover=style, extent=extent)).protect(original).data
    assert Protector(CHECK).check(original, covered).summary.startswith("Protected. 1 face found: 1 covered.")


@pytest.mark.parametrize("other", [photos.landscape, photos.hopper, lambda: photos.hopper().resize((512, 512))])
def test_another_photo_is_refused(other):
    with pytest.raises(PhotoveilError, match="two different photos") as refusal:
        Protector(CHECK).check(photos.saved(photos.astronaut()), photos.saved(other()))
    assert refusal.value.code == "different_photo"


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.rotate(90, expand=True),
        lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT).convert("L"),
        lambda image: image.crop((30, 100, 290, 400)),
    ],
)
def test_a_turned_mirrored_or_cropped_copy_is_still_a_copy(change):
    original = photos.saved(photos.landscape())
    assert Protector(CHECK).check(original, changed(original, change)).outcome == "cleaned"
