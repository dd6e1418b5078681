import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from photoveil import Options
from photoveil.optimize.visibility import blur
from photoveil.protections.replace import front
from photoveil.protections.replace.compositing import composite
from photoveil.protections.replace.mesh import filled, read_at
from photoveil.protections.replace.old_face import MARGIN, WIDE, OldFace
from photoveil.protections.replace.replace import suits
from photoveil.protections.replace.reshaping import places
from photoveil.protections.replace.stand_in import stand_ins
from photoveil.render.warps import paint_warp
from photoveil_models.nets.mesh import BROWS, EYES, LIPS, NOSE
from tests import photos

OPTIONS = Options(faces="anonymize")


pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.fixture(scope="module")
def bare(face):
    return OldFace.cut(np.array(photos.head()), face)


def first_stand_in(old_face):
    return next(stand_ins(old_face, None, OPTIONS, 0))


def drawing(draw):
    """A plane of the wide square. `draw` is given a pen, on a picture four times as large."""
    picture = Image.new("L", (4 * WIDE,) * 2)
    draw(ImageDraw.Draw(picture))
    return blur(torch.tensor(np.array(picture.reduce(4)))[None, None] / 255, 0.5)


def frames(old_face, width=1, top=7):
    left, right = (4 * (old_face.points[eye].mean(0) + MARGIN).numpy() for eye in EYES)

    def draw(pen):
        for (x, y), side in (left, -1), (right, 1):
            x += 4 * side
            pen.rounded_rectangle((x - 58, y - 4 * top, x + 58, y + 52), 36, outline=255, width=4 * width)
            pen.line((x + 58 * side, y - 8, x + 90 * side, y - 12), 255, 4 * width)
        pen.line((*(left + np.array((52, -8))), *(right + np.array((-52, -8)))), 255, 4 * width)

    return drawing(draw)


def moved(plane, new):
    return read_at(plane, places() + new.shift.permute(0, 2, 3, 1))


def test_nothing_is_in_front_of_a_bare_face(bare):
    features = filled([bare.points[ring] + MARGIN for ring in (*BROWS, *EYES, NOSE, LIPS)], WIDE)
    assert not bare.spectacled and (bare.front.cover * features).sum() < 0.02 * features.sum()


@pytest.mark.parametrize(("width", "darkness"), [(1, 0.5), (3, 0.9)], ids=["wire", "thick"])
def test_the_frames_of_glasses_stay_whole_and_unbent(bare, width, darkness):
    rims = frames(bare, width)
    new = composite(OldFace(bare.wide * (1 - darkness * rims)), first_stand_in(bare))
    on_them = moved(rims, new)[0, 0] > 0.5
    assert (new.wide - new.head)[0, :, on_them].abs().quantile(0.97) < 6
    assert new.shift[0, :, on_them].std(1).max() < 0.1


@pytest.mark.parametrize("top", [6, 16], ids=["above the frame", "behind the lens"])
def test_a_brow_behind_glasses_does_not_stay(bare, top):
    rims, brows = frames(bare, top=top), blur(filled([bare.points[ring] + MARGIN for ring in BROWS], WIDE), 0.7)
    spectacled = OldFace(bare.wide * (1 - 0.5 * rims) * (1 - 0.4 * brows))
    new = composite(spectacled, first_stand_in(bare))
    fair = composite(OldFace(bare.wide * (1 - 0.5 * rims)), first_stand_in(bare))
    on_them = moved(brows, new)[0, 0] > 0.7
    before, after = ((a - b)[0, :, on_them].mean() for a, b in ((fair.head, new.head), (fair.wide, new.wide)))
    assert spectacled.spectacled and after < before / 4


def test_what_is_held_in_front_of_a_face_stays_as_it_is(face):
    photo, cheek = photos.head(), face.centre + face.step * (18 + 20j)
    stick = [(cheek.real, cheek.imag), (cheek.real + 60, cheek.imag + 60)]
    ImageDraw.Draw(photo).line(stick, "#2040a0", 14)
    pixels = np.array(photo)
    old_face = OldFace.cut(pixels, face)
    paint_warp(pixels, composite(old_face, first_stand_in(old_face)).edit(face))
    inside = Image.new("1", photo.size)
    ImageDraw.Draw(inside).line([(cheek.real + 3, cheek.imag + 3), stick[1]], 1, 8)
    change = np.abs(pixels.astype(int) - np.asarray(photo))
    assert change[np.asarray(inside)].mean() < 2 and change.max() > 40


def test_fingers_of_the_skins_own_colour_stay_whole_and_unwarped(bare):
    wide, hand, skin = bare.wide, 0, bare.wide[..., 88:96, 56:64].mean((2, 3), keepdim=True)
    for x, y in (330, 420), (372, 400), (414, 410):
        finger = drawing(lambda pen, x=x, y=y: pen.rounded_rectangle((x - 20, y, x + 20, 700), 20, 255))
        wide = (wide * (1 - 0.4 * blur(finger, 2))).lerp(skin * (0.7 + 0.3 * blur(finger, 2)), finger)
        hand = hand + finger
    new, on_it = composite(OldFace(wide), first_stand_in(bare)), hand[0, 0] > 0.9
    assert (new.wide - wide)[0, :, on_it].abs().quantile(0.97) < 4 and (new.wide - wide).abs().max() > 30


@pytest.mark.parametrize(("chance", "replaced"), [(0.02, True), (0.4, False), (0.98, True)])
def test_a_face_is_refused_if_it_is_in_doubt_whether_something_covers_its_mouth(monkeypatch, bare, chance, replaced):
    logits = torch.full((2, 3, 128, 128), -9.0)
    logits[:, 0, 92:, 48:80] = torch.tensor(chance).logit()
    monkeypatch.setattr(front, "marker", lambda _: lambda _: logits)
    assert suits(OldFace(bare.wide)) == replaced
