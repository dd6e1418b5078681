"""Photos whose protection can be read off their pixels, and an engine for them that loads no model.

With these, hundreds of steps over a watched folder take seconds. Files, fingerprints and all else are real.
"""

import io
import itertools
import zlib
from dataclasses import replace

import numpy as np
from PIL import Image, PngImagePlugin

from photoveil import Protector
from photoveil.errors import PhotoveilError
from photoveil.media import image as imaging
from photoveil.report import FaceReport, Report, Result, RetrievalReport
from photoveil_daemon.files.replace import OnDisk
from tests.photos import landscape, saved, with_gps

BOX = (32, 32, 64, 64)
FACE = np.s_[32:96, 32:96]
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


def pixels_of(data):
    return np.array(Image.open(io.BytesIO(data)).convert("RGB"))


def face_in(data):
    """One of `LEVELS`, or `twice` for a cloak over a cloak."""
    face = pixels_of(data)[FACE]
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
    action, pixels = choices[0].action if choices else options.faces, pixels_of(data)
    if action == "cover":
        pixels[FACE] = 0
    elif action == "cloak":
        signs = np.random.default_rng(zlib.crc32(data)).choice([-5, 5], (16, 16, 1))
        pixels[FACE] = (pixels[FACE] + signs.repeat(4, 0).repeat(4, 1)).clip(0, 255)
    file = imaging.clean(saved(Image.fromarray(pixels), "PNG"), options.format, keep_credit=False)
    fails = (action, options.strength) == ("cloak", "light")
    verdict = "kept" if action == "keep" else "still_matches" if fails else "hidden"
    report = Report(
        reasons=("face_still_matches",) if fails else (),
        faces=(FaceReport(box=BOX, action=action, asked=action, verdict=verdict),),
        faces_searched=True,
        retrieval=RetrievalReport(verdict="kept"),
        format=file.format,
        psnr=None if action == "keep" else 30.0,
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
