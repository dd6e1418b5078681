"""Text, number plates and codes."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
import zxingcpp
from PIL import Image, ImageDraw, ImageFont

from photoveil import DetailChoice, Options, Protector
from photoveil.find.details import texts
from photoveil.find.details.reading import find_details
from photoveil.find.region import Detail
from photoveil.media.image import decode
from tests import photos
from tests.engine.test_covers import covered, frames_of

WARN, COVER = (Options(faces="keep", retrieval="keep", details=details) for details in ("warn", "cover"))
SAID = ("Maria Lopez", "AB12 CDE", "https://x.example/secret", "T-4711")


@pytest.fixture(scope="module", autouse=True)
def at_their_own_size():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(texts, "_MAX_ENLARGEMENT", 1)
        yield


def label(text):
    font = ImageFont.load_default(22)
    picture = Image.new("RGBA", (int(font.getlength(text)) + 16, 34), "white")
    ImageDraw.Draw(picture).text((8, 4), text, "black", font)
    return picture


def code(text, format):
    picture = zxingcpp.create_barcode(text, getattr(zxingcpp.BarcodeFormat, format)).to_image(scale=2)
    return Image.fromarray(np.array(picture)).convert("RGBA")


@pytest.fixture(scope="module")
def scene():
    """The name is upside down, and the bar code is tilted."""
    photo = Image.new("RGB", (448, 320), (150, 170, 140))
    parts = label(SAID[0]), label(SAID[1]), code(SAID[2], "QRCode"), code(SAID[3], "Code128")
    for part, degrees, place in zip(parts, (200, 0, 0, 40), ((10, 10), (30, 130), (30, 220), (190, 60)), strict=True):
        turned = part.rotate(degrees, Image.Resampling.BICUBIC, expand=True)
        photo.paste(turned, place, turned)
    data = photos.saved(photo, "PNG")
    return data, Protector(WARN).protect(data)


def dark(data):
    return frames_of(data)[0].max(2) < 40


def test_warn_lists_them_touches_nothing_and_keeps_no_word(scene):
    data, result = scene
    report = result.report
    assert sorted(each.kind for each in report.details) == ["code", "code", "plate", "text"]
    assert {each.verdict for each in report.details} == {"visible"} and report.outcome == "as_asked"
    assert (frames_of(result.data)[0] == frames_of(data)[0]).all()
    assert not any(word in json.dumps(report.to_dict()) for word in ("Maria", "Lopez", "AB12", "secret", "T-4711"))


def test_cover_leaves_no_stroke_of_any_and_little_else_goes(scene):
    result = Protector(COVER).protect(scene[0])
    assert {each.verdict for each in result.report.details} == {"hidden"} and result.report.outcome == "protected"
    assert dark(scene[0]).any() and not dark(result.data).any() and covered(frames_of(result.data)[0]).mean() < 0.4


def test_plates_covers_the_plate_and_the_codes_and_leaves_the_name(scene):
    result = Protector(replace(COVER, details="plates")).protect(scene[0])
    report, left = result.report, dark(result.data)
    assert sorted((each.kind, each.verdict) for each in report.details) == [
        *[("code", "hidden")] * 2,
        ("plate", "hidden"),
    ]
    assert (left[:100, :185] == dark(scene[0])[:100, :185]).all() and left.sum() == left[:100, :185].sum() > 0
    assert [note.code for note in report.notes] == ["only_plates"]


@pytest.mark.parametrize("upright", [True, False])
def test_each_line_of_a_long_screenshot_is_found_once(upright):
    """Two of them lie across the edges of the sections that are scanned."""
    places, photo = (20, 1660, 1790, 1910, 4900), Image.new("RGB", (160, 5000), "white")
    for y in places:
        ImageDraw.Draw(photo).text((10, y), SAID[0], "black", ImageFont.load_default(16))
    photo = photo if upright else photo.transpose(Image.Transpose.ROTATE_90)
    found = find_details(next(iter(decode(photos.saved(photo, "PNG")))))
    assert sorted(each.box[upright] for each in found) == pytest.approx(places, abs=8)


def test_what_is_covered_is_not_read_as_letters():
    photo = Image.new("RGB", (320, 128), "white")
    ImageDraw.Draw(photo).text((30, 20), "2468", "black", ImageFont.load_default(80))
    frame = next(iter(decode(photos.saved(photo, "PNG"))))
    assert find_details(frame) and not find_details(frame, frame.pixels[..., 0] < 255)


def test_one_can_be_kept_and_one_dismissed(scene):
    boxes = {each.kind: each.box for each in scene[1].report.details}
    choices = [DetailChoice(boxes["text"], "keep"), DetailChoice(boxes["plate"], "ignore")]
    result = Protector(COVER).protect(scene[0], choices=choices)
    report = result.report
    assert sorted((each.kind, each.verdict) for each in report.details) == [*[("code", "hidden")] * 2, ("text", "kept")]
    assert (report.ignored, report.outcome) == ((boxes["plate"],), "as_asked")
    assert (dark(result.data)[:190, :185] == dark(scene[0])[:190, :185]).all()


def test_dismissing_a_find_leaves_the_users_own_cover_on_it(scene):
    x, y, width, height = box = next(each.box for each in scene[1].report.details if each.kind == "text")
    choices = [DetailChoice((x, y, width + 1, height), "ignore"), DetailChoice(box, "cover")]
    result = Protector(Options(faces="keep", retrieval="keep", details="warn")).protect(scene[0], choices=choices)
    assert covered(frames_of(result.data)[0])[y : y + height, x : x + width].all()


@pytest.mark.parametrize("ink", ["black", "white"])
def test_what_is_drawn_on_transparency_is_found(ink):
    photo = Image.new("RGBA", (192, 64), (0, 0, 0, 0))
    ImageDraw.Draw(photo).text((20, 18), SAID[0], ink, ImageFont.load_default(24))
    assert [each.kind for each in find_details(next(iter(decode(photos.saved(photo, "PNG")))))] == ["text"]


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (900, 3)])
def test_a_sliver_has_none(size):
    assert find_details(next(iter(decode(photos.saved(Image.new("RGB", size), "PNG"))))) == []


@pytest.mark.parametrize(
    ("side", "read", "sure", "kind"),
    [
        (30, "BL", 0.6, "text"),
        (200, "BL", 0.6, None),
        (200, "品", 0.95, None),
        (200, "7", 0.95, "text"),
        (200, "Lopez", 0.6, "text"),
    ],
)
def test_a_large_shape_is_not_painted_out_for_a_few_unsure_letters(monkeypatch, side, read, sure, kind):
    monkeypatch.setattr(texts, "_readings", lambda image, corners: [(read, sure)])
    found = texts.text_at(Image.new("RGB", (600, 400)), side * np.array([0, 2, 2 + 1j, 1j]), 0.6, coarse=False)
    assert (found and found[0]) == kind


@pytest.mark.parametrize(("read", "sure", "kind"), [("102", 0.84, None), ("好", 0.96, None), ("adidas", 0.6, "text")])
def test_a_finger_that_hardly_looks_like_a_line_is_no_text(monkeypatch, read, sure, kind):
    monkeypatch.setattr(texts, "_readings", lambda image, corners: [(read, sure)])
    found = texts.text_at(Image.new("RGB", (600, 400)), 30 * np.array([0, 2, 2 + 1j, 1j]), 0.56, coarse=False)
    assert (found and found[0]) == kind


def finding(monkeypatch, *rounds):
    answers = iter(rounds)
    monkeypatch.setattr(
        "photoveil.pipeline.details.find_details", lambda frame, known=None, only_plates=False: next(answers)
    )


@pytest.mark.parametrize(("rounds", "status"), [(3, "protected"), (6, "partial")])
def test_what_is_read_in_the_saved_file_is_covered_too_or_reported(monkeypatch, rounds, status):
    finding(monkeypatch, *([Detail("text", (0, 10 * n, 40, 10))] for n in range(rounds)), [])
    result = Protector(COVER).protect(photos.saved(Image.new("RGB", (64, 64), "pink"), "PNG"))
    hidden = [each.verdict for each in result.report.details].count("hidden")
    assert (result.report.status, len(result.report.details), hidden) == (status, rounds, min(rounds, 5))
    assert covered(frames_of(result.data)[0]).sum() == 400 * hidden


@pytest.mark.parametrize(
    ("kind", "choices", "reasons"),
    [("text", [], ("huge_cover",)), ("code", [], ()), ("text", [DetailChoice((0, 0, 60, 40))], ())],
)
def test_a_huge_cover_on_a_text_needs_a_look_unless_the_user_chose_it(monkeypatch, kind, choices, reasons):
    finding(monkeypatch, [Detail(kind, (0, 0, 60, 40))], [])
    result = Protector(COVER).protect(photos.saved(Image.new("RGB", (64, 64), "pink"), "PNG"), choices=choices)
    assert result.report.reasons == reasons and covered(frames_of(result.data)[0])[:40, :60].all()


def test_a_text_goes_around_a_face_unless_it_is_written_across_it(monkeypatch):
    data, banner = photos.saved(photos.head(), "PNG"), Detail("text", (0, 70, 190, 40))
    for again, hidden in (([], False), ([banner], True)):
        finding(monkeypatch, [banner], again, [])
        result = Protector(COVER).protect(data)
        mask = covered(np.asarray(Image.open(io.BytesIO(result.data))))
        assert mask[90, 5] and mask[90, 95] == hidden == result.report.faces[0].under_cover
