"""A cover takes the whole head out of the photo."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_erosion, label

from photoveil import render
from photoveil.find.align import Face
from photoveil.find.plan import Target
from photoveil.media.image import decode, encode
from photoveil.options import CoverStyle, Options
from photoveil.pipeline.editing import changes_in, in_order
from photoveil.protections.contract import Scene
from photoveil.protections.cover import EMOJI, changes
from photoveil.render.covers import paint_cover
from photoveil.render.surfaces import RgbSurface
from tests.imaging.files import file, seen
from tests.photos import astronaut

STYLES, REVERSIBLE = get_args(CoverStyle), {"mosaic", "blur"}
BOX = (70, 60, 40, 50)


def noise(seed, channels=4):
    return decode(
        file(Image.fromarray(np.random.default_rng(seed).integers(1, 256, (180, 180, channels), "u1")), "png")
    )


def cover(frame, face, options):
    targets = [Target(face, "cover", "cover", options.strength)]
    (change,) = changes(Scene(frame.pixels.shape, targets, None, options, lambda note: None), targets)
    paint_cover(RgbSurface(frame), *change.edits)


def paint(photo, box, style):
    cover(next(iter(photo)), Face.from_box(box), Options(cover=style))


def covered(photo, box, style):
    paint(photo, box, style)
    return seen(encode(photo, "same", keep_credit=False).data, "RGBA")


@pytest.mark.parametrize("style", sorted(set(STYLES) - REVERSIBLE))
def test_nothing_of_the_head_survives_an_opaque_cover_in_colour_or_alpha(style):
    first, second = covered(noise(1), BOX, style), covered(noise(2), BOX, style)
    rows, columns = np.ogrid[:180, :180]
    head = np.hypot((rows - 81) / 41, (columns - 90) / 28) < 1
    head[60:110, 70:110] = True
    assert np.array_equal(first[head], second[head])
    assert (first[head][:, 3] == 255).all()


@pytest.mark.parametrize("style", sorted(REVERSIBLE))
def test_a_mosaic_or_blur_keeps_no_fine_detail(style):
    assert covered(noise(1), BOX, style)[60:110, 70:110].std(axis=(0, 1)).max() < 8


@pytest.mark.parametrize("style", STYLES)
def test_a_cover_takes_about_twice_the_face_and_a_round_one_three_times(style):
    photo = noise(1, channels=3)
    before = photo.frames[0].copy()
    paint(photo, BOX, style)
    least, most = (2.8, 3.1) if style in EMOJI else (1.8, 2.1)
    assert least < (photo.frames[0] != before).any(axis=2).sum() / (40 * 50) < most


def painted(faces, actions=None, **options):
    """On black."""
    actions, pixels = actions or ["cover"] * len(faces), np.zeros((300, 400, 3), np.uint8)
    targets = [Target(face, action, action, "balanced") for face, action in zip(faces, actions, strict=True)]
    scene = Scene(pixels.shape, targets, None, Options(**options), lambda note: None)
    render.paint(RgbSurface.of(pixels), in_order(scene, changes_in(scene)))
    return pixels


def test_an_emoji_is_round_and_shaded():
    pixels = painted([Face.from_box((160, 100, 80, 110))], cover="emoji")
    rows, columns = np.nonzero(pixels.any(2))
    assert abs(np.ptp(rows) - np.ptp(columns)) <= 1
    assert pixels[rows.min() + 20, 200, 1] > pixels[rows.max() - 20, 200, 1] + 25


def test_emoji_that_overlap_each_show_their_eyes_and_mouth():
    pixels = painted([Face.from_box((x, 100, 70, 90)) for x in (90, 165, 240)], cover="emoji")
    brown = pixels.any(2) & (pixels[..., 0] < 120) & binary_erosion(pixels.any(2), iterations=3)
    sizes = np.bincount(label(brown)[0].ravel())[1:]
    assert (sizes > 100).sum() == 3 * 3


@pytest.mark.parametrize("options", [{"cover": "emoji"}, {"extent": "head"}, {"cover": "neutral", "extent": "head"}])
@pytest.mark.parametrize("seed", range(4))
def test_an_emoji_or_a_whole_head_takes_all_that_the_plain_cover_does(options, seed):
    random = np.random.default_rng(seed)
    boxes = random.integers((60, 60, 15, 30), (260, 180, 60, 70), (5, 4)).tolist()
    faces = [
        replace(face, step=face.step * np.exp(1j * random.normal(0, 0.6)), centre=face.centre + random.normal(0, 8))
        for face in map(Face.from_box, map(tuple, boxes))
    ]
    actions = ["keep", *["cover"] * 4]
    assert painted(faces, actions, **options).any(2)[painted(faces, actions).any(2)].all()


@pytest.mark.parametrize("side", [1, -1])
def test_high_risk_covers_the_back_of_a_head_in_profile(side):
    """The features of a face in profile lie towards its nose, and its skull reaches a face's height behind it."""
    face = Face.from_box((165, 110, 70, 100))
    face, back_and_crown = (
        replace(face, centre=face.centre + side * 20),
        ([140, 65], [200 - side * 105, 200 - side * 30]),
    )
    assert painted([face], preset="high-risk")[back_and_crown].all() and not painted([face])[back_and_crown].any()
    assert not painted([face], preset="high-risk")[140, 200 + side * 105].any()


@pytest.mark.parametrize("turn", [1j, 0.8 + 0.6j, 0.8 - 0.6j])
def test_a_cover_leans_as_the_head_does(turn):
    photo = noise(1, channels=3)
    before, box = photo.frames[0].copy(), (65, 70, 50, 40) if turn == 1j else BOX
    cover(next(iter(photo)), Face(box, 90 + 90j, turn / 2), Options())
    rows, columns = np.nonzero((photo.frames[0] != before).any(axis=2))
    longest = np.linalg.eigh(np.cov(columns, rows))[1][:, 1] @ [1, 1j]
    assert abs((longest / (1j * turn)).real) > 0.99


def test_a_mosaic_is_as_coarse_as_asked():
    colours = []
    for coarseness in ("fine", "medium", "coarse"):
        photo = noise(1, channels=3)
        cover(next(iter(photo)), Face.from_box(BOX), Options(cover="mosaic", coarseness=coarseness))
        colours.append(len(np.unique(photo.frames[0][60:110, 70:110].reshape(-1, 3), axis=0)))
    assert colours[0] > colours[1] > colours[2]


@pytest.mark.parametrize("box", [(-20, -20, 40, 40), (170, 100, 40, 40), (-500, -500, 2000, 2000), (9, 9, 1, 1)])
@pytest.mark.parametrize("style", STYLES)
def test_a_box_of_any_size_at_any_edge_is_covered(style, box):
    x, y, width, height = box
    assert (covered(noise(1), box, style)[max(y, 0) : y + height, max(x, 0) : x + width, 3] == 255).all()


def test_a_box_outside_the_photo_changes_nothing():
    photo = noise(1)
    paint(photo, (900, -900, 40, 40), "emoji")
    assert np.array_equal(photo.frames[0], noise(1).frames[0])


def test_an_emoji_on_a_grey_photo_is_grey():
    photo = decode(file(astronaut().convert("L"), "jpeg"))
    paint(photo, (180, 70, 90, 110), "emoji")
    assert not np.ptp(photo.frames[0], axis=2).any()
