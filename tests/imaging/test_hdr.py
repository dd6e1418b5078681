"""HDR on an ordinary screen, and whose colours count in a HEIC or AVIF."""

import io
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from photoveil.media.image import decode
from tests.imaging.files import exif, file, overwritten, raw_png

PQ = {"color_primaries": 9, "transfer_characteristics": 16, "matrix_coefficients": 9, "full_range_flag": 1}
SDR = PQ | {"color_primaries": 1, "transfer_characteristics": 13}
WALL = np.tile(np.linspace((0.485, 0.474, 0.461), (0.515, 0.504, 0.491), 256), (64, 1, 1)) * 65535


def heic(*pages, primary=0):
    images = pillow_heif.HeifFile()
    for samples, colours in pages:
        mode = {3: "RGB;16", 4: "RGBA;16"}[samples.shape[2]]
        images.add_frombytes(mode, samples.shape[1::-1], samples.astype("<u2").tobytes()).info["nclx_profile"] = colours
    options = {"quality": -1, "chroma": 444, "enc_params": {"preset": "ultrafast"}}
    images.save(buffer := io.BytesIO(), primary_index=primary, **options)
    return buffer.getvalue()


def wall(format):
    if format == "png":
        return raw_png(WALL.astype(int), 16, 2, (b"cICP", bytes([9, 16, 0, 1])))
    if format == "heic":
        return heic((WALL, PQ))
    data = file(Image.fromarray((WALL / 257).round().astype(np.uint8)), "avif", 100, subsampling="4:4:4")
    return overwritten(data, b"nclx", 4, struct.pack(">HH", 9, 16))


@pytest.mark.parametrize("format", ["png", "heic", "avif"])
def test_a_smooth_wall_gets_no_coloured_bands(format):
    photo = decode(wall(format))
    row = photo.frames[0][32, 16:-16].astype(int)
    assert np.abs(np.diff(row, axis=0)).max() <= 2  # One step of an 8-bit signal is four levels.
    assert np.ptp(row[:, 0] - row[:, 1]) <= 4
    assert row[len(row) // 2].tolist() == pytest.approx([179, 171, 161], abs=3)  # 92, 83 and 73 nits of 203.
    assert any("HDR" in warning for warning in photo.warnings)


def test_hdr_keeps_its_transparency_and_its_turn():
    samples = np.dstack([WALL[:4, :6], np.full((4, 6), 0x8080)]).astype(int)
    chunks = (b"cICP", bytes([9, 16, 0, 1])), (b"eXIf", exif(Orientation=6)[6:])
    (frame,) = decode(raw_png(samples, 16, 6, *chunks))
    assert frame.pixels.shape == (6, 4, 3)
    assert (frame.alpha == 128).all()


@pytest.mark.parametrize("primary", [0, 1])
def test_each_image_of_a_heic_has_its_own_colours_and_the_primary_speaks_for_the_file(primary):
    flat = np.full((64, 64, 3), 0.5 * 65535)
    photo = decode(heic((flat, PQ), (flat, SDR), primary=primary))
    assert [pixels[9, 9, 1] for pixels in photo.frames] == pytest.approx([128, 179] if primary else [179, 128], abs=2)
    assert any("HDR" in warning for warning in photo.warnings) == (not primary)
