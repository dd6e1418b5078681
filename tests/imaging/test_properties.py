"""Round trips of any pixels, and our parsers on any damage."""

from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from photoveil import PhotoveilError
from photoveil.media.image import clean, decode
from photoveil.media.image.colour import icc
from tests.imaging.files import (
    P3_GAMUT,
    PILLOW_NAMES,
    SRGB_CURVE,
    WITH_METADATA,
    cleaned,
    exif,
    file,
    frames_of,
    jpeg_with,
    portrait,
    rebuilt,
    seen,
)
from tests.imaging.test_removal import PERSONAL, XMP

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
sides = st.integers(1, 12)


@pytest.mark.parametrize("format", ["png", "webp", "tiff"])
@settings(seeded, max_examples=40)
@given(pixels=arrays(np.uint8, st.tuples(sides, sides, st.sampled_from([2, 3, 4]))), orientation=st.integers(1, 8))
def test_a_lossless_format_gives_back_every_visible_pixel(format, pixels, orientation):
    data = file(Image.fromarray(pixels), format, lossless=True, exif=exif(Orientation=orientation))
    expected = seen(data, "RGBA")
    expected[expected[..., 3] == 0] = 0
    for process in (cleaned, rebuilt):
        assert np.array_equal(seen(process(data)[0], "RGBA"), expected)


@pytest.mark.parametrize("target", ["same", "png", "webp"])
@settings(seeded, max_examples=25)
@given(frames=arrays(np.uint8, st.tuples(st.integers(2, 4), sides, sides, st.just(3))))
def test_any_animation_gives_back_every_frame(target, frames):
    first, *rest = map(Image.fromarray, frames)
    data = file(first, "gif", save_all=True, append_images=rest, duration=30)
    for (after, _), (before, _) in zip(frames_of(rebuilt(data, target)[0]), frames_of(data), strict=True):
        assert np.array_equal(after, before)


@settings(seeded, max_examples=150)
@given(
    marker=st.sampled_from([*range(0xE1, 0xEE), 0xEF, 0xFE]),
    name=st.sampled_from(
        [b"", b"Exif\0\0II*\0\x08\0\0\0", b"ICC_PROFILE\0\1\1", b"Photoshop 3.0\0\x1c\2", b"http://ns.adobe.com/<dc:"]
    ),
    body=st.binary(max_size=200),
)
def test_no_jpeg_segment_survives_or_stops_the_photo(marker, name, body):
    plain = sample("jpeg", bare=True)
    assert cleaned(jpeg_with(plain, marker, name + body))[0] == plain


@cache
def sample(format, bare=False):
    extras = {"exif": exif(**PERSONAL), "xmp": XMP, "icc_profile": icc.build("Phone", P3_GAMUT, SRGB_CURVE)}
    return file(portrait().reduce(4), format, **(extras if format in WITH_METADATA and not bare else {}))


@pytest.mark.parametrize("format", PILLOW_NAMES)
@settings(seeded, max_examples=80)
@given(
    edits=st.lists(st.tuples(st.integers(0, 9999), st.binary(max_size=2), st.integers(0, 2)), min_size=1, max_size=3)
)
def test_any_damage_gives_a_photo_or_a_clear_refusal(format, edits):
    data = bytearray(sample(format))
    for position, new, length in edits:
        data[position % len(data) : position % len(data) + length] = new
    for call in (lambda: clean(bytes(data), "same", keep_credit=True).data, lambda: decode(bytes(data)).frames):
        try:
            assert call()
        except PhotoveilError as error:
            assert error.code in ("damaged", "not_an_image", "unsupported_format", "too_large")
