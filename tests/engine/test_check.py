"""Judging a copy that could have come from anywhere."""

import io
from dataclasses import replace

import pytest
from PIL import Image

from photoveil import Options, PhotoveilError, Protector
from tests import photos

CHECK = Options(retrieval="keep")


def changed(data, change):
    return photos.saved(change(Image.open(io.BytesIO(data))))


@pytest.mark.parametrize("change", [lambda i: i.resize((768, 450)), lambda i: i.crop((100, 20, 1000, 500))])
def test_a_protected_copy_is_told_from_an_unprotected_one_also_when_shrunk_or_cropped(pair, change):
    original, result = pair
    for data, verdict in ((result.data, "hidden"), (original, "still_matches")):
        report = Protector(CHECK).check(original, changed(data, change))
        assert [face.verdict for face in report.faces] == [verdict] * 2


def test_a_copy_that_holds_a_location_is_not_called_protected(pair):
    original, result = pair
    report = Protector(CHECK).check(original, photos.with_gps(Image.open(io.BytesIO(result.data))))
    assert (report.outcome, report.reasons) == ("needs_a_look", ("metadata_left",))
    assert "location" in report.warnings[0] and "Metadata removed" not in report.summary


@pytest.mark.parametrize("style", ["solid", "emoji"])
@pytest.mark.parametrize("scale", [1, 4])
def test_a_covered_face_is_called_covered(style, scale):
    original = photos.saved(photos.head().reduce(scale))
    covered = Protector(replace(CHECK, faces="cover", cover=style)).protect(original).data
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
