"""One meaning of protected: a face is hidden only if its chance of being found is at most 15%."""

import io
from functools import cache

import pytest
from PIL import Image

from photoveil import Options, Protector
from photoveil.action_table import ACTIONS
from photoveil.protections import cloak, soften
from photoveil.protections import replace as replacing
from photoveil.protections.contract import Change
from tests import photos
from tests.engine import scripted

PHOTO = photos.saved(photos.head(), "PNG")
CASES = [(0.001, 0.05, "hidden"), (0.15, 0.15, "hidden"), (0.1501, 0.16, "still_matches")]


def protector(**options):
    return Protector(Options(retrieval="keep", fallback="none", **options))


@cache
def covered(style):
    return protector(faces="cover", cover=style).protect(PHOTO)


@pytest.mark.parametrize("action", [name for name in ACTIONS if name != "keep"])
@pytest.mark.parametrize(("chance", "stated", "verdict"), CASES)
def test_the_bar_is_the_same_for_each_action_in_protect_and_in_check(monkeypatch, action, chance, stated, verdict):
    scripted.judged(monkeypatch, chance)
    for optimised in (cloak, replacing):  # The bar is for what was saved, however long it took to make.
        monkeypatch.setattr(optimised, "changes", soften.changes)
    result = protector(faces=action, cover="mosaic").protect(PHOTO)
    for report in (result.report, protector().check(PHOTO, result.data)):
        assert [(face.chance, face.verdict) for face in report.faces] == [(stated, verdict)]
        assert report.outcome == ("protected" if verdict == "hidden" else "needs_a_look")


@pytest.mark.parametrize("style", ["solid", "emoji", "neutral", "mosaic", "blur"])
def test_only_an_opaque_cover_has_no_chance_at_all(style):
    for report in (covered(style).report, protector().check(PHOTO, covered(style).data)):
        assert report.faces[0].chance >= 0.05 if style in ("mosaic", "blur") else report.faces[0].chance == 0


def test_an_untouched_face_is_never_hidden_however_low_its_chance(monkeypatch):
    scripted.judged(monkeypatch, 0.01)
    scripted.useless_cloaks(monkeypatch)
    monkeypatch.setattr(replacing, "changes", lambda scene, targets: [Change()] * len(targets))
    recompressed = photos.saved(Image.open(io.BytesIO(PHOTO)), quality=85)
    reports = [protector(faces=action).protect(PHOTO).report for action in ("cloak", "anonymize")]
    reports += [protector().check(PHOTO, copy) for copy in (PHOTO, recompressed, photos.saved(photos.head().reduce(4)))]
    assert [report.faces[0].verdict for report in reports] == ["still_matches"] * 5
