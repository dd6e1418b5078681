"""Photos whose protection can be read off their pixels, and an engine for them that loads no model.

With these, hundreds of steps over a watched folder take seconds. Files, fingerprints and all else are real.
"""

import io
import itertools
import struct
import zlib
from dataclasses import replace

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from photoveil import Protector
from photoveil.errors import PhotoveilError
from photoveil.media import image as imaging
from photoveil.options import DetailChoice, FaceChoice
from photoveil.report import DetailReport, FaceReport, Report, Result, RetrievalReport
from photoveil_daemon.files.replace import OnDisk
from tests.photos import landscape, saved, with_gps

BOX = (32, 32, 64, 64)
FACE = np.s_[32:96, 32:96]
SECOND_BOX = (160, 32, 64, 64)
"""The other face of a `couple`."""
SIGN = (104, 104, 16, 16)
"""Something to draw a cover on."""
LEVELS = ("keep", "cloak", "cover")
COVERED = b"\0\0\0\x0ffreecovered"
"""How a video ends whose faces are covered."""
_numbers = itertools.count()


def drawn(number=None):
    """A PNG with a place in its metadata. Each value of its bare face is 8 above a multiple of 16."""
    top, left = divmod(next(_numbers) if number is None else number, 12)
    top, left = 130 + 17 * (top % 10), 41 * left + top // 10 % 50
    pixels = np.array(landscape().crop((left, top, left + 128, top + 128)))
    pixels[FACE] = pixels[FACE] // 16 * 16 + 8
    return with_gps(Image.fromarray(pixels), "PNG")


def couple():
    return with_gps(Image.fromarray(np.hstack([pixels_of(drawn()), pixels_of(drawn())])), "PNG")


def live(data, identifier):
    """The photo with a maker note as an iPhone writes it."""
    text = identifier.encode() + b"\0"
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Apple SecretCamera"
    entry = struct.pack(">HHHII4x", 1, 0x11, 2, len(text), 32)
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.MakerNote: b"Apple iOS\0\0\1MM" + entry + text}
    image = Image.open(io.BytesIO(data))
    return saved(image, image.format, exif=exif.tobytes())


def _area(box):
    return np.s_[box[1] : box[1] + box[3], box[0] : box[0] + box[2]]


def has_sign_covered(data):
    return not pixels_of(data)[_area(SIGN)].any()


def pixels_of(data):
    return np.array(Image.open(io.BytesIO(data)).convert("RGB"))


def face_in(data, box=BOX):
    """One of `LEVELS`, or `twice` for a cloak over a cloak."""
    face = pixels_of(data)[_area(box)]
    if face.max() < 16:
        return "cover"
    return {(8,): "keep", (3, 13): "cloak"}.get(tuple(np.unique(face % 16)), "twice")


def tagged(data, rating=5):
    tags = PngImagePlugin.PngInfo()
    tags.add_text("Comment", f"SecretCamera gives it {rating} stars")
    chunks = b"".join(
        len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4) for kind, body, *_ in tags.chunks
    )
    return data[:33] + chunks + data[33:]


def resaved(data):
    return saved(Image.fromarray(pixels_of(data)), "PNG", compress_level=0)


def edited(data, shade=0):
    pixels = pixels_of(data)
    pixels[:24, :24] = 255 - pixels[:24, :24] - shade
    return with_gps(Image.fromarray(pixels), "PNG")


def protect(data, options, choices=()):
    """As the engine's. A `light` cloak does not hide the face, and the device `mps` is not there."""
    if options.device == "mps":
        raise PhotoveilError("bad_option", "This machine has no such device.")
    if options.only_cleans(choices):
        return Protector(options).protect(data)
    pixels, faces, chosen = pixels_of(data), [], options.choices(choices)
    for box in (BOX, SECOND_BOX)[: pixels.shape[1] // 128 or 1]:
        choice = next((each for each in chosen if isinstance(each, FaceChoice) and each.box == box), None)
        action, face = choice.action if choice else options.faces, _area(box)
        if action == "cover":
            pixels[face] = 0
        elif action == "cloak":
            signs = np.random.default_rng(zlib.crc32(data)).choice([-5, 5], (16, 16, 1))
            pixels[face] = (pixels[face] + signs.repeat(4, 0).repeat(4, 1)).clip(0, 255)
        fails = (action, options.strength) == ("cloak", "light")
        verdict = "kept" if action == "keep" else "still_matches" if fails else "hidden"
        faces.append(FaceReport(box=box, action=action, asked=action, verdict=verdict, chosen=choice and box))
    covers = [each.box for each in chosen if isinstance(each, DetailChoice) and each.action == "cover"]
    for box in covers:
        pixels[_area(box)] = 0
    file = imaging.clean(saved(Image.fromarray(pixels), "PNG"), options.format, keep_credit=False)
    report = Report(
        reasons=("face_still_matches",) if any(face.exposed for face in faces) else (),
        faces=tuple(faces),
        faces_searched=True,
        details=tuple(DetailReport(kind="box", box=box, verdict="hidden") for box in covers),
        retrieval=RetrievalReport(verdict="kept"),
        format=file.format,
        psnr=None if (pixels == pixels_of(data)).all() else 30.0,
    )
    return Result(file.data, report)


def protect_video(source, target, options, choices):
    """As the worker's. The cleaning is real."""
    covers = options.faces == "cover"
    result = Protector(replace(options, faces="keep") if covers else options).protect_video(source, target)
    if covers:
        target.write_bytes(target.read_bytes() + COVERED)
        face = FaceReport(box=BOX, action="cover", asked="cover", verdict="hidden")
        result = replace(result, report=replace(result.report, faces=(face,), faces_searched=True))
    return OnDisk.of(target), result
