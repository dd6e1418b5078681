"""The library's front door."""

import io

import pytest

from photoveil import Options, Protector
from tests import photos

COVER = Protector(Options(faces="cover", retrieval="keep"))
PHOTO = photos.saved(photos.head())


@pytest.mark.parametrize("given", [str, lambda path: path, lambda path: io.BytesIO(path.read_bytes())])
def test_a_photo_is_bytes_a_path_or_a_file(tmp_path, given):
    (path := tmp_path / "me.jpg").write_bytes(PHOTO)
    covered = COVER.protect(PHOTO).data
    assert COVER.protect(given(path)).data == covered and path.read_bytes() == PHOTO
    assert COVER.find(given(path)) == COVER.find(PHOTO)
    assert COVER.enroll("Me", [given(path)]).crops == COVER.enroll("Me", [PHOTO]).crops
    (face,) = COVER.check(given(path), covered, against=[given(path)]).faces
    assert face.verdict == "hidden" and face.against[0].matched_before


def test_find_lists_the_faces_as_a_report_does():
    photo = photos.saved(photos.two_people().reduce(2))
    expected = [(number, "face", face.box) for number, face in enumerate(COVER.protect(photo).report.faces, 1)]
    assert [(find.number, find.kind, find.box) for find in Protector().find(photo)] == expected and len(expected) == 2
    assert Protector().find(photos.saved(photos.landscape().reduce(4))) == ()


def test_a_preset_sets_only_what_was_left_at_its_default():
    options = Options(preset="high-risk")
    assert (options.faces, options.cover, options.detection, options.details) == ("cover", "solid", "eager", "cover")
    report = Protector(Options(preset="high-risk", details="warn", retrieval="keep")).protect(PHOTO).report
    assert [face.action for face in report.faces] == ["cover"] and Options(
        preset="high-risk", faces="soften"
    ).faces == "soften"
