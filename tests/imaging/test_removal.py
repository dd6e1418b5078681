"""All that people do not see goes, and the report says so."""

import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from photoveil.media.image import decode, encode, inspect
from tests.imaging.files import (
    PILLOW_NAMES,
    WITH_METADATA,
    cleaned,
    difference,
    exif,
    file,
    jpeg_with,
    opened,
    png_with,
    portrait,
    raw_png,
    seen,
)

XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:p="p" p:City="SECRET" p:PersonInImage="SECRET">
<dc:creator><rdf:Seq><rdf:li>Zoë 李</rdf:li></rdf:Seq></dc:creator></rdf:Description></rdf:RDF></x:xmpmeta>""".encode()
PERSONAL = {"Make": "SECRET", "DateTime": "2020:01:02 03:04:05", "GPSInfo": {ExifTags.GPS.GPSMapDatum: "SECRET"}}


def iptc(*fields):
    records = b"".join(struct.pack(">BBBH", 0x1C, 2, number, len(text)) + text for number, text in fields)
    return b"Photoshop 3.0\08BIM\4\4\0\0" + struct.pack(">I", len(records)) + records


@pytest.mark.parametrize("format", WITH_METADATA)
def test_exif_goes_and_is_listed(format, process):
    data = file(portrait(), format, exif=exif(**PERSONAL, Artist="SECRET"))
    output, report = process(data)
    assert b"SECRET" in data
    assert b"SECRET" not in output
    assert report.removed_metadata[:4] == ("location", "camera", "time", "author")


@pytest.mark.parametrize("format", ["jpeg", "webp", "heic", "avif"])
def test_xmp_goes_and_is_listed(format, process):
    output, report = process(file(portrait(), format, xmp=XMP))
    assert b"SECRET" not in output
    assert {"location", "people", "author"} <= set(report.removed_metadata)


@pytest.mark.parametrize(
    ("marker", "body", "word"),
    [
        (0xFE, b"SECRET", "comments"),
        (0xED, iptc((90, b"SECRET")), "location"),
        (0xEB, b"JP\0\1jumbc2paSECRET", "content credentials"),
        (0xE0, b"JFXX\0\x10SECRET", "thumbnail"),
        (0xE0, b"JFIF\0\1\1\0\0\1\0\1\2\1SECRET", "thumbnail"),
        (0xE7, b"never heard of SECRET", "other metadata"),
    ],
)
def test_every_jpeg_segment_goes(marker, body, word, process):
    output, report = process(jpeg_with(file(portrait(), "jpeg"), marker, body))
    assert b"SECRET" not in output
    assert word in report.removed_metadata


def test_a_comment_between_a_progressive_jpegs_scans_goes():
    data = file(portrait(), "jpeg", progressive=True)
    last_scan = data.rindex(b"\xff\xda")
    assert cleaned(data[:last_scan] + b"\xff\xfe\0\x08SECRET" + data[last_scan:])[0] == data


@pytest.mark.parametrize(
    ("name", "body", "word"),
    [
        (b"tEXt", b"Title\0SECRET", "comments"),
        (b"zTXt", b"Author\0\0" + zlib.compress(b"SECRET"), "author"),
        (b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP, "location"),
        (b"tEXt", b"Raw profile type exif\0\nexif\n999\n" + exif(**PERSONAL).hex().encode(), "location"),
        (b"caBX", b"SECRET", "content credentials"),
        (b"gAMA", b"too long: SECRET", "other metadata"),
        (b"prVt", b"SECRET", "other metadata"),
    ],
)
def test_every_png_chunk_goes(name, body, word):
    plain = file(portrait(), "png")
    output, report = cleaned(png_with(plain, name, body))
    assert output == plain
    assert word in report.removed_metadata


def test_a_gifs_comment_goes(process):
    output, report = process(file(portrait(), "gif", comment="SECRET"))
    assert b"SECRET" not in output
    assert report.removed_metadata == ("comments",)


@pytest.mark.parametrize("format", PILLOW_NAMES)
def test_bytes_after_the_image_go(format, process):
    assert b"SECRET" not in process(file(portrait(), format) + b"the uncropped SECRET original")[0]


def test_the_old_face_does_not_stay_in_a_jpegs_thumbnail(process):
    thumbnail = file(portrait(), "jpeg")
    directories = struct.pack("<IHIHHHIIHHIII", 8, 0, 14, 2, 0x201, 4, 1, 44, 0x202, 4, 1, len(thumbnail), 0)
    data = jpeg_with(file(Image.new("RGB", (99, 99)), "jpeg"), 0xE1, b"Exif\0\0II*\0" + directories + thumbnail)
    output, report = process(data)
    assert output.count(b"\xff\xd8") == 1
    assert "thumbnail" in report.removed_metadata


def test_a_heics_thumbnail_goes(process):
    data = file(portrait().resize((128, 160)), "heic", thumbnails=[64])
    output, report = process(data)
    assert (opened(data).info["thumbnails"], opened(output).info["thumbnails"]) == ([64], [])
    assert "thumbnail" in report.removed_metadata


def test_a_tiffs_reduced_page_goes(process):
    small = portrait().reduce(4)
    small.encoderinfo = {"tiffinfo": {254: 1}}
    output, report = process(file(portrait(), "tiff", save_all=True, append_images=[small]))
    assert (opened(output).n_frames, report.removed_metadata) == (1, ("thumbnail",))


def test_a_stereo_jpegs_second_image_goes(process, tmp_path):
    portrait().save(tmp_path / "pair.mpo", save_all=True, append_images=[portrait()])
    data = (tmp_path / "pair.mpo").read_bytes()
    output, report = process(data)
    assert (inspect(data).frames, output.count(b"\xff\xd8")) == (1, 1)
    assert "second image" in report.removed_metadata


@pytest.mark.parametrize(
    ("trailer", "word", "warning"),
    [
        (b'\xff\xd8\xff\xe1 hdrgm:Version="1.0"', "gain map", "HDR"),
        (b"\xff\xd8\xff\xe1 depthData:Accuracy", "depth map", "depth"),
        (b"\0\0\0\x18ftypmp42", "video", "video"),
    ],
)
def test_the_loss_of_hdr_depth_or_motion_is_a_warning(trailer, word, warning, process):
    output, report = process(file(portrait(), "jpeg") + trailer)
    assert trailer not in output
    assert report.removed_metadata == (word,)
    assert warning in report.warnings[0]


@pytest.mark.parametrize("format", ["png", "webp", "heic", "avif", "tiff"])
def test_a_face_under_transparent_pixels_goes(format, process):
    image = portrait().convert("RGBA")
    image.putalpha(0)
    image.paste((0, 0, 0, 255), (0, 0, 4, 4))
    data = file(image, format, lossless=True, exact=True)
    output, report = process(data)
    assert seen(data).std() > 30
    assert seen(output).std() < 2
    assert "colour under transparent pixels" in report.removed_metadata


def test_a_face_in_transparent_palette_entries_goes(process):
    output, _ = process(file(portrait().quantize(16), "png", transparency=bytes(16)))
    assert not seen(output).any()


@pytest.mark.parametrize(("colour_type", "channels"), [(4, 2), (6, 4)])
def test_wiping_hidden_colour_keeps_all_16_bits_of_the_rest(colour_type, channels):
    samples = np.random.default_rng(0).integers(1, 65536, (1, 9, channels))
    samples[0, 3, -1] = 0
    output, _ = cleaned(raw_png(samples, 16, colour_type))
    samples[0, 3] = 0
    assert zlib.decompress(output[output.index(b"IDAT") + 4 : -16])[1:] == samples.astype(">u2").tobytes()


def test_what_is_painted_under_transparent_pixels_is_not_saved():
    photo = decode(file(Image.new("RGBA", (8, 8)), "png"))
    photo.frames[0][:] = 77
    assert not seen(encode(photo, "same", keep_credit=False).data).any()


@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        ("jpeg", "RGB", {"progressive": True}),
        ("jpeg", "RGB", {"keep_rgb": True}),
        ("jpeg", "RGB", {"restart_marker_blocks": 1}),
        ("jpeg", "CMYK", {}),
        ("jpeg", "L", {}),
        *(("png", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")),
        *((format, "RGB", {}) for format in ("webp", "heic", "avif", "gif")),
        ("heic", "RGB", {"tile_size": 64}),
    ],
)
def test_removing_only_metadata_changes_no_pixel(format, mode, options):
    data = file(
        portrait().convert("L" if mode == "I;16" else "RGB").convert(mode), format, exif=exif(**PERSONAL), **options
    )
    output, _ = cleaned(data)
    assert b"SECRET" not in output
    assert (opened(output).mode, opened(output).tobytes()) == (opened(data).mode, opened(data).tobytes())


def test_the_part_that_a_heic_crops_away_is_not_copied():
    data = file(portrait().resize((201, 201)), "heic")
    at = data.index(b"clap") + 4
    output, _ = cleaned(data[:at] + struct.pack(">4I", 64, 1, 64, 1) + data[at + 16 :])
    assert pillow_heif.open_heif(output).size == (64, 64)
    assert struct.unpack_from(">4xII", output, output.index(b"ispe") + 4) == (64, 64)


@pytest.mark.parametrize("format", PILLOW_NAMES)
def test_an_output_has_nothing_left_to_remove(format, process):
    data = file(portrait(), format, exif=exif(**PERSONAL, Orientation=6), dpi=(144, 144))
    assert cleaned(process(data)[0])[1].removed_metadata == ()


@pytest.mark.parametrize("format", WITH_METADATA)
def test_credit_and_caption_stay_only_when_asked(format, process):
    data = file(portrait(), format, exif=exif(**PERSONAL, Artist="Zoee", ImageDescription="A launch"))
    data = data.replace(b"Zoee", "Zoë".encode())  # Pillow would write question marks.
    output, report = process(data, keep_credit=True)
    tags = opened(output).getexif()
    assert (tags[315].encode("latin-1").decode(), tags[270]) == ("Zoë", "A launch")
    assert b"SECRET" not in output
    assert not {"author", "caption"} & set(report.removed_metadata)


def test_credit_is_found_in_xmp_and_iptc_too(process):
    data = jpeg_with(file(portrait(), "jpeg", xmp=XMP), 0xED, iptc((90, b"SECRET"), (116, "© Zoë".encode("latin-1"))))
    output, _ = process(data, keep_credit=True)
    assert b"SECRET" not in output
    assert decode(output).credit == {"author": "Zoë 李", "copyright": "© Zoë"}


@pytest.mark.parametrize("damage", [{"exif": b"Exif\0\0II*\0\xff\xff\xff\x7fjunk"}, {"icc_profile": b"junk" * 50}])
@pytest.mark.parametrize("format", ["jpeg", "png", "webp", "heic"])
def test_damaged_metadata_does_not_stop_sound_pixels(format, damage, process):
    output, _ = process(file(portrait(), format, **damage))
    assert b"junk" not in output
    assert difference(seen(output), portrait()) < 5


def test_damaged_exif_does_not_stop_an_avif(process):
    data = file(portrait(), "avif", exif=exif(**PERSONAL)).replace(b"MM\0*", b"junk")
    output, _ = process(data)
    assert b"SECRET" not in output
    assert difference(seen(output), portrait()) < 5


def test_a_png_text_with_a_wrong_checksum_does_not_stop_sound_pixels(process):
    data = png_with(file(portrait(), "png"), b"tEXt", b"Title\0SECRET").replace(b"SECRET", b"SECRAT")
    assert difference(seen(process(data)[0]), portrait()) == 0


def test_an_animated_gifs_transparent_colour_is_no_hidden_picture():
    first, second = Image.new("P", (4, 4)), Image.new("P", (4, 4))
    for index, frame in enumerate((first, second)):
        frame.putpalette([9, 99, 199, 255, 0, 0])
        frame.putpixel((index, 0), 1)
    photo = decode(file(first, "gif", save_all=True, append_images=[second], transparency=0, optimize=False))
    assert [frame.alpha[3, 3] for frame in photo] == [0, 0]
    assert photo.removed_metadata == ()
