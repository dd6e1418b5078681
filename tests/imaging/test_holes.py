import io

import numpy as np
import pytest
from PIL import Image

from photoveil import PhotoveilError
from photoveil.media.image import clean, decode
from tests import photos

KINDS = [{}, {"optimize": True}, {"progressive": True}, {"restart_marker_rows": 1}, {"subsampling": "4:2:2"}]
HOLES = {
    "cut out": lambda data, at: data[:at] + data[at + 4096 :],
    "wiped": lambda data, at: data[:at] + bytes(4096) + data[at + 4096 :],
    "ended early": lambda data, at: data[:at] + b"\xff\xd9",
}


def jpeg(mode="RGB", **kind):
    photos.astronaut().convert(mode).save(file := io.BytesIO(), "JPEG", quality=90, **kind)
    return file.getvalue()


@pytest.mark.parametrize("hole", HOLES)
def test_a_jpeg_with_a_hole_is_called_damaged(hole):
    for data in (jpeg("L"), *(jpeg(**kind) for kind in KINDS)):
        for read in (decode, lambda data: clean(data, "same", keep_credit=False)):
            with pytest.raises(PhotoveilError) as refusal:
                read(HOLES[hole](data, len(data) * 3 // 5))
            assert refusal.value.code == "damaged"


@pytest.mark.parametrize("padding", [b"", bytes(3), bytes(2000), b"camera" * 50])
def test_a_whole_jpeg_has_pillows_pixels_whatever_pads_it(padding):
    for data in (jpeg(**kind) for kind in (*KINDS, {"keep_rgb": True})):
        (pixels,) = decode(data[:-2] + padding + data[-2:]).frames
        assert pixels.flags.writeable and np.array_equal(pixels, Image.open(io.BytesIO(data)))


def test_a_jpeg_that_lacks_only_its_last_byte_of_pixels_is_read():
    data = jpeg()
    assert decode(data[:-3] + data[-2:]).frames[0].shape == (512, 512, 3)
