"""Small files of each kind, and an independent look at what came out."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence

from photoveil import Options, PhotoveilError, Protector
from photoveil.media.image import decode, encode
from photoveil.media.image.colour import icc
from tests.photos import astronaut

pillow_heif.register_heif_opener()

PILLOW_NAMES = {
    "jpeg": "JPEG",
    "png": "PNG",
    "webp": "WEBP",
    "heic": "HEIF",
    "avif": "AVIF",
    "tiff": "TIFF",
    "bmp": "BMP",
    "gif": "GIF",
}
WITH_METADATA = ["jpeg", "png", "webp", "heic", "avif", "tiff"]
P3_GAMUT = (0.3127, 0.3290, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
SRGB_CURVE = icc.power_curve(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
SPHERE = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" GPano:ProjectionType="equirectangular"
 GPano:FullPanoWidthPixels='64' GPano:PoseHeadingDegrees="123.0" GPano:CaptureSoftware="SECRET"
 GPano:PoseRollDegrees="-2.5177"><GPano:CroppedAreaTopPixels>3</GPano:CroppedAreaTopPixels>
<GPano:FirstPhotoDate>2001-01-01</GPano:FirstPhotoDate></rdf:Description></rdf:RDF></x:xmpmeta>"""


def portrait():
    return astronaut().crop((160, 50, 288, 210)).resize((64, 80))


def file(image, format, quality=92, **options):
    options |= {} if format == "tiff" else {"quality": quality}
    options |= {"enc_params": {"preset": "ultrafast"}} if format == "heic" else {}
    image.save(buffer := io.BytesIO(), PILLOW_NAMES[format], **options)
    return buffer.getvalue()


def exif(**tags):
    block = Image.Exif()
    for name, value in tags.items():
        block[ExifTags.Base[name]] = value
    return block.tobytes()


def cleaned(data, format="same", keep_credit=False):
    result = Protector(Options(faces="keep", retrieval="keep", format=format, keep_credit=keep_credit)).protect(data)
    return result.data, result.report


def rebuilt(data, format="same", keep_credit=False):
    """The way of a photo whose pixels were changed."""
    result = encode(decode(data), format, keep_credit=keep_credit)
    return result.data, result


def refusal(call, data):
    with pytest.raises(PhotoveilError) as caught:
        call(data)
    return caught.value


def overwritten(data, mark, offset, new):
    at = data.index(mark) + offset
    return data[:at] + new + data[at + len(new) :]


def opened(data):
    return Image.open(io.BytesIO(data))


def seen(data, mode="RGB"):
    return np.asarray(ImageOps.exif_transpose(opened(data)).convert(mode), int)


def seen_in_srgb(data):
    image = opened(data)
    if profile := image.info.get("icc_profile"):
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
    return np.asarray(image.convert("RGB"), int)


def frames_of(data):
    return [
        (np.asarray(frame.convert("RGBA"), int), frame.info.get("duration"))
        for frame in ImageSequence.Iterator(opened(data))
    ]


def difference(first, second):
    first, second = np.asarray(first, int), np.asarray(second, int)
    assert first.shape == second.shape
    return np.abs(first - second).mean()


def jpeg_with(data, marker, body):
    return data[:2] + struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + data[2:]


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png_with(data, name, body):
    return data[:33] + png_chunk(name, body) + data[33:]


def raw_png(samples, bits, colour_type, *chunks):
    """A PNG of any depth from H x W x channels samples: Pillow writes only some."""
    rows = samples.reshape(len(samples), -1)
    if bits < 8:
        rows = np.packbits(np.unpackbits(rows.astype("u1")[..., None], axis=2)[..., -bits:].reshape(len(rows), -1), 1)
    pixels = b"".join(b"\0" + row.astype(">u2" if bits == 16 else "u1").tobytes() for row in rows)
    header = struct.pack(">IIBBxxx", samples.shape[1], samples.shape[0], bits, colour_type)
    parts = [(b"IHDR", header), *chunks, (b"IDAT", zlib.compress(pixels)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*part) for part in parts)
