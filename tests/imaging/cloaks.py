"""A stand-in for the cloak that needs no model, and what people then do to a photo."""

import io

import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from scipy import ndimage

from photoveil.media.image import decode, encode
from photoveil.report import FaceReport, Report


def wear(pixels, box, random):
    """A smooth warp of a fifth of a pixel and one level of shading, at the 112 px scale: face SSIM about 0.99."""
    x, y, width, height = box
    region = pixels[max(y, 0) : y + height, max(x, 0) : x + width]
    rows, columns = region.shape[:2]
    window = np.outer(np.hanning(rows), np.hanning(columns)) ** 0.3

    def field(blur, size):
        noise = ndimage.gaussian_filter(random.normal(size=(112, 88)), max(blur, 0.6 * 88 / columns))
        return np.asarray(Image.fromarray(noise * size / noise.std()).resize((columns, rows))) * window

    places = np.mgrid[:rows, :columns] + [field(2.5, 0.27 * columns / 88) for _ in "yx"]
    warped = [ndimage.map_coordinates(region[..., c].astype(float), places, mode="nearest") for c in range(3)]
    region[:] = (np.stack(warped, -1) + field(1.2, 1.2)[..., None]).round().clip(0, 255)


def report_of(boxes, action="cloak", frames=1):
    faces = [FaceReport(box=box, action=action, verdict="hidden", frame=at) for at in range(frames) for box in boxes]
    return Report(faces=tuple(faces))


def cloaked(data, boxes, seed=0):
    """The output and its report."""
    photo, random = decode(data), np.random.default_rng(seed)
    for pixels in photo.frames:
        for box in boxes:
            wear(pixels, box, random)
    return encode(photo, "same", keep_credit=False).data, report_of(boxes, frames=len(photo.frames))


def picture(data):
    return Image.fromarray(decode(data).frames[0])


def again(image, format="JPEG", quality=92, scale=1, resample=Image.Resampling.LANCZOS):
    size = [round(side * scale) for side in image.size]
    image.resize(size, resample).save(file := io.BytesIO(), format, quality=quality, compress_level=1, method=0)
    return file.getvalue()


def pasted(image, source, box, corner=None):
    x, y, width, height = box
    image = image.copy()
    image.paste(source.crop((x, y, x + width, y + height)), corner or (x, y))
    return image


def next_shot(image, shift, seed=0):
    """Of a burst: the camera moved by `shift` pixels, and the sensor's noise is new."""
    moved = image.transform(
        image.size, Image.Transform.AFFINE, (1, 0, shift, 0, 1, shift / 2), Image.Resampling.BICUBIC
    )
    noise = np.random.default_rng(seed).integers(-2, 3, (image.height, image.width, 1), np.int16)
    return Image.fromarray((np.asarray(moved) + noise).clip(0, 255).astype(np.uint8))


def reframed(image, boxes):
    """Copies that keep the faces whole: each one's name, its file, and the place that it gives a point x + iy."""
    x, y, width, height = np.array(boxes).T
    left, top = max(0, (x - width // 3).min()), max(0, (y - height // 3).min())
    right, bottom = min(image.width, (x + width * 4 // 3).max()), min(image.height, (y + height * 4 // 3).max())
    yield "Cropped", again(image.crop((left, top, right, bottom))), lambda at: at - complex(left, top)
    for scale in 0.7, 1.3:
        shown = ImageOps.expand(ImageOps.scale(image, scale, Image.Resampling.BILINEAR), 37, "white")
        yield f"Screenshot at {scale:.0%}", again(shown, "PNG"), lambda at, scale=scale: at * scale + 37 + 37j
    for factor in 0.8, 1.2:
        yield f"Brightness {factor:.0%}", again(ImageEnhance.Brightness(image).enhance(factor)), lambda at: at
    yield "JPEG 70", again(image, quality=70), lambda at: at
    yield "Mirrored", again(ImageOps.mirror(image)), lambda at: image.width - at.conjugate()
    middle, straightened = complex(*image.size) / 2, image.rotate(4, Image.Resampling.BICUBIC, fillcolor="grey")
    yield "Straightened", again(straightened), lambda at: middle + (at - middle) * np.exp(-1j * np.radians(4))


def restored(image, original, boxes, part):
    """With a part of each box pasted back: its x, y, width and height, in shares of the box."""
    for x, y, width, height in boxes:
        left, top, across, down = np.multiply(part, (width, height, width, height)).round().astype(int).tolist()
        image = pasted(image, original, (x + left, y + top, across, down))
    return again(image)
