"""The photos that are timed, made of ones that scikit-image ships."""

import io
import math
from collections.abc import Callable
from functools import partial

from PIL import Image
from skimage import data


def _saved(photo: Image.Image) -> bytes:
    photo.save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def portrait() -> bytes:
    return _saved(Image.fromarray(data.astronaut()).crop((100, 0, 350, 250)))


def group_photo(faces: int = 3) -> bytes:
    """12 MP. Each of up to three faces is 230 px wide, and each of twenty 130 px."""
    photo, across = Image.fromarray(data.coffee()).resize((4000, 3000)), max(3, math.ceil(math.sqrt(faces)))
    rows = math.ceil(faces / across)
    side = min(photo.width // across, photo.height // max(1, rows))
    person, top = Image.fromarray(data.astronaut()).resize((side, side)), min(1000, photo.height - rows * side)
    for place in range(faces):
        photo.paste(person, (place % across * side, top + place // across * side))
    return _saved(photo)


PHOTOS: dict[str, Callable[[], bytes]] = {"portrait": portrait} | {
    f"12mp-{faces}": partial(group_photo, faces) for faces in (0, 1, 3, 20)
}
