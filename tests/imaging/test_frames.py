"""A photo's frames, one at a time."""

from PIL import Image

from photoveil.media.image import decode, encode
from tests.imaging.files import file, frames_of


def test_what_is_done_to_each_frame_in_turn_is_saved():
    first, *rest = (Image.new("RGBA", (4, 3), (40 * index, 9, 9, 100)) for index in range(3))
    photo = decode(file(first, "png", save_all=True, append_images=rest, duration=20))
    assert len(photo) == 3
    for frame in photo:
        assert frame.pixels[0, 0].tolist() == [40 * frame.index, 9, 9]
        frame.pixels[1, frame.index], frame.alpha[1, frame.index] = (1, 2, 3), 255
    saved = frames_of(encode(photo, "same", keep_credit=False).data)
    assert [pixels[1, index].tolist() for index, (pixels, _) in enumerate(saved)] == [[1, 2, 3, 255]] * 3


def test_a_still_is_one_frame_that_knows_it_is_opaque_and_grey():
    (frame,) = decode(file(Image.new("L", (4, 3), 90), "png"))
    assert (frame.index, frame.pixels.shape, frame.alpha, frame.grey) == (0, (3, 4, 3), None, True)
