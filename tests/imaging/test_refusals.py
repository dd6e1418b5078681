"""What cannot be protected is refused by name."""

import struct
import subprocess
import sys

import pytest
from PIL import Image

from photoveil.media.image import MAX_BYTES, inspect
from tests.imaging.files import PILLOW_NAMES, difference, file, overwritten, portrait, refusal, seen


@pytest.mark.parametrize(
    ("data", "code", "named"),
    [
        (b"", "empty", "empty"),
        (b"BMW service notes, page 1", "not_an_image", "not an image"),
        (b"\xff\x0a\0\0", "unsupported_format", "JPEG XL"),
        (b'<?xml version="1.0"?>\n<svg/>', "unsupported_format", "SVG"),
        (b"%PDF-1.7", "unsupported_format", "PDF"),
        (b"\0\0\0\x18ftypisom", "unsupported_format", "video"),
        (b"\0\0\0\x18ftypcrx ", "unsupported_format", "RAW"),
        (b"II*\0\x10\0\0\0CR\2\0", "unsupported_format", "RAW"),
        (file(portrait(), "tiff", tiffinfo={50706: b"\1\4\0\0"}), "unsupported_format", "RAW"),
        (file(portrait(), "tiff", tiffinfo={254: 1, 330: 8}), "unsupported_format", "RAW"),
        (file(portrait().convert("F"), "tiff"), "unsupported_format", "floating-point"),
        (overwritten(file(portrait(), "jpeg"), b"\xff\xc0", 4, b"\x0c"), "unsupported_format", "12-bit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_we_cannot_read_is_named(data, code, named, process):
    error = refusal(process, data)
    assert error.code == code
    assert named in error.message


@pytest.mark.parametrize("share", [0.02, 0.5, 0.95])
@pytest.mark.parametrize("format", PILLOW_NAMES)
def test_a_truncated_file_is_refused(format, share, process):
    data = file(portrait(), format)
    assert refusal(process, data[: int(len(data) * share)]).code == "damaged"


def test_a_png_whose_pixels_fail_their_checksum_is_refused(process):
    assert refusal(process, overwritten(file(portrait(), "png"), b"IDAT", 500, b"junk")).code == "damaged"


def test_a_png_that_lacks_only_its_end_mark_is_read(process):
    assert difference(seen(process(file(portrait(), "png")[:-12])[0]), portrait()) == 0


@pytest.mark.parametrize(
    ("format", "mark", "offset", "size"),
    [
        ("jpeg", b"\xff\xc0", 5, struct.pack(">HH", 16001, 16000)),
        ("png", b"IHDR", 4, struct.pack(">II", 16001, 16000)),
        ("webp", b"VP8 ", 14, struct.pack("<HH", 16001, 16000)),
        ("heic", b"ispe", 8, struct.pack(">II", 16001, 16000)),
        ("avif", b"ispe", 8, struct.pack(">II", 16001, 16000)),
        ("tiff", b"\0\1\4\0\1\0\0\0", 8, struct.pack("<I", 4_000_000)),
        ("bmp", b"BM", 18, struct.pack("<ii", 16001, 16000)),
        ("gif", b"GIF8", 6, struct.pack("<HH", 16001, 16000)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_too_many_pixels_are_refused_from_the_header(format, mark, offset, size):
    error = refusal(inspect, overwritten(file(portrait(), format), mark, offset, size))
    assert error.code == "too_large"
    assert "256 megapixels" in error.message


def test_the_pixel_limit_is_ours_not_pillows_lower_one():
    data = overwritten(file(portrait(), "jpeg"), b"\xff\xc0", 5, struct.pack(">HH", 16000, 16000))
    assert inspect(data).pixels == 256_000_000


def flicker(format, frames):
    first, *rest = (Image.new("L", (2, 2), 255 * (index % 2)) for index in range(frames))
    return file(first, format, save_all=True, append_images=rest, duration=20)


def test_pixels_are_counted_over_all_frames():
    data = overwritten(flicker("gif", 3), b"GIF8", 6, struct.pack("<HH", 10000, 10000))
    assert "256 megapixels" in refusal(inspect, data).message


@pytest.mark.parametrize("format", ["gif", "png"])
def test_a_thousand_frames_pass_and_one_more_is_refused(format):
    assert inspect(flicker(format, 1000)).frames == 1000
    assert "1,000 frames" in refusal(inspect, flicker(format, 1001)).message


def test_too_many_bytes_are_refused():
    assert "200 MB" in refusal(inspect, bytes(MAX_BYTES + 1)).message


def test_removing_only_metadata_loads_no_model():
    script = (
        "import sys, photoveil\n"
        "photoveil.Protector(photoveil.Options(faces='keep', retrieval='keep')).protect(sys.stdin.buffer.read())\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], input=file(portrait(), "jpeg")).returncode == 0
