import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from photoveil import Options, Protector
from photoveil.media.image import decode
from photoveil.protections.hiding.canvas import Canvas
from photoveil.protections.hiding.optimiser import Optimiser
from photoveil.protections.hiding.parameters import PARAMETERS
from photoveil.protections.hiding.room import room_in
from tests.photos import astronaut, landscape, saved

AUTO = Options(faces="keep", seed=0)


def logo():
    picture = Image.new("RGB", (600, 400), "white")
    ImageDraw.Draw(picture).ellipse((150, 50, 450, 350), "#c02020")
    return saved(picture, "PNG")


def page_of_text():
    picture = Image.new("RGB", (1000, 1400), "white")
    ImageDraw.Draw(picture).text(
        (20, 20), ("Dear parents, the trip is on Friday. " * 4 + "\n") * 66, "black", font_size=16
    )
    return saved(picture, "PNG")


def a_third_of_leaves(size=(1080, 720)):
    picture = Image.new("RGB", size, "grey")
    leaves = Image.fromarray(np.random.default_rng(0).integers(0, 255, (140, 70), np.uint8))
    picture.paste(leaves.resize((size[0] // 3, size[1])))
    return saved(picture, "PNG")


def animation():
    frame = landscape().reduce(4)
    return saved(frame, "PNG", save_all=True, append_images=[frame.rotate(3)], duration=100)


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (lambda: saved(astronaut(), "PNG"), "mostly_face"),
        (logo, "too_plain"),
        (page_of_text, "too_plain"),
        (a_third_of_leaves, "too_plain"),
        (animation, "animated"),
    ],
)
def test_what_has_no_room_is_left_alone_without_a_word(photo, cause):
    result = Protector(AUTO).protect(data := photo())
    report = result.report
    assert (report.retrieval.verdict, report.retrieval.cause) == ("skipped", cause)
    assert not (report.reasons or report.warnings or report.remedies) and "search" not in report.summary
    assert np.array_equal(decode(result.data).frames, decode(data).frames)


def test_a_covered_portrait_loads_neither_pytorch_nor_a_hash_model(tmp_path):
    astronaut().save(path := tmp_path / "portrait.jpg")
    code = f"""
import sys
from photoveil import Options, Protector
from photoveil.protections.hiding import hider
assert Protector(Options(faces="cover")).protect({str(path)!r}).report.status == "protected"
assert "torch" not in sys.modules and not hider._load.cache_info().misses
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_thumbnail_needs_less_room_than_a_large_photo(hider):
    assert Protector(replace(AUTO, strength="light")).protect(a_third_of_leaves((240, 160))).report.retrieval.tried


def test_a_place_is_changed_and_our_own_search_loses_it(hider):
    report = Protector(AUTO).protect(saved(landscape())).report
    assert report.retrieval.tried and report.retrieval.models[0].verdict == "hidden"
    assert report.status == "protected" and report.ssim > 0.96


@pytest.mark.parametrize(("retrieval", "loosens", "status"), [("auto", False, "protected"), ("hide", True, "partial")])
def test_only_hide_loosens_its_bounds_and_asks_for_a_look_when_it_fails(hider, monkeypatch, retrieval, loosens, status):
    bounds = set()

    def unchanged(canvas, pattern):
        bounds.add(float(canvas.bound.sum()))
        return canvas.image.clone()

    monkeypatch.setattr(Canvas, "render", unchanged)
    monkeypatch.setattr(Canvas, "fitted", lambda canvas, pattern, *_: pattern)
    monkeypatch.setattr(Optimiser, "stash", lambda optimiser, pattern, *_, **__: pattern)
    report = Protector(replace(AUTO, retrieval=retrieval, strength="light")).protect(saved(landscape())).report
    assert (report.retrieval.verdict, report.status, len(bounds) > 1) == ("still_matches", status, loosens)
    assert ("Image search" in report.summary) == loosens


def test_a_thumbnail_gets_a_fainter_change_than_hide_gives_it():
    thumbnail = landscape().resize((224, 150))

    def most_moved(retrieval):
        result = Protector(replace(AUTO, retrieval=retrieval)).protect(saved(thumbnail, "PNG"))
        return np.abs(decode(result.data).frames[0].astype(int) - np.asarray(thumbnail)).max()

    assert 0 < most_moved("auto") <= 9 < most_moved("hide")


def test_grain_alone_gives_no_room_to_a_change_that_is_stretched_far_coarser():
    grain = np.random.default_rng(0).normal(128, 8, (810, 1080, 1)).repeat(3, 2).astype(np.uint8)
    small, large = (room_in(each, [], PARAMETERS["balanced"].limits).bounds[0] for each in (grain[:200, :250], grain))
    assert large.mean() < 1 < 4 < small.mean()


def test_lines_and_lettering_give_auto_little_room_and_leaves_much():
    draws = np.random.default_rng(0)
    picture = Image.fromarray(draws.normal(128, 3, (720, 1080, 1)).repeat(3, 2).astype(np.uint8))
    picture.paste(Image.fromarray(draws.integers(0, 255, (180, 90), np.uint8)).resize((360, 720)), (720, 0))
    for y in range(40, 300, 12):
        ImageDraw.Draw(picture).line((0, y, 600, y), "black", 4)
    ImageDraw.Draw(picture).text((150, 500), "RK 576 AH", "black", font_size=32, stroke_width=1)
    both = PARAMETERS["balanced"], PARAMETERS["balanced"].unseen(stretched=True)
    always, auto = (room_in(np.asarray(picture), [], each.limits).bounds[0] for each in both)
    lines, letters, leaves = np.s_[15:70, 10:140], np.s_[128:140, 40:75], np.s_[:, 195:]
    assert auto[lines].max() < 1 and always[lines].max() > 15
    assert auto[letters].max() < always[letters].max() / 2
    assert auto[leaves].mean() > 15
