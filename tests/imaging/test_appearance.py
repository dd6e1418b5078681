"""What people see stays."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from photoveil.media.image import as_posted, decode, encode, inspect, preview, shrink
from photoveil.media.image.colour import icc
from tests.imaging.files import (
    P3_GAMUT,
    PILLOW_NAMES,
    SRGB_CURVE,
    WITH_METADATA,
    cleaned,
    difference,
    exif,
    file,
    frames_of,
    opened,
    png_with,
    portrait,
    raw_png,
    rebuilt,
    seen,
    seen_in_srgb,
)
from tests.photos import astronaut, landscape

ANIMATED = ["gif", "png", "webp", "avif"]


@pytest.mark.parametrize("format", PILLOW_NAMES)
def test_a_photo_keeps_its_format_and_looks(format, process):
    data = file(portrait(), format)
    output, report = process(data)
    assert (report.format, opened(output).format) == (format, PILLOW_NAMES[format])
    assert difference(seen(output), seen(data)) < 4


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", WITH_METADATA)
def test_all_eight_orientations_come_out_upright(format, orientation, process):
    stored = portrait().reduce(2)
    data = file(stored, format, exif=exif(Orientation=orientation))
    stored.getexif()[274] = orientation
    upright = ImageOps.exif_transpose(stored)
    header = inspect(data)
    assert (header.width, header.height) == upright.size
    assert difference(seen(process(data)[0]), upright) < 7


@pytest.mark.parametrize("format", WITH_METADATA)
def test_display_p3_stays_p3_through_a_profile_that_names_no_device(format, process):
    profile = bytearray(icc.build("Anna's phone", P3_GAMUT, SRGB_CURVE))
    profile[48:56] = b"APPLA123"
    data = file(portrait(), format, icc_profile=bytes(profile))
    output, report = process(data)
    kept = opened(output).info["icc_profile"]
    assert ImageCms.getProfileDescription(io.BytesIO(kept)).strip() == "Display P3"
    assert b"A123" not in kept
    assert "colour profile details" in report.removed_metadata
    assert difference(seen(output), seen(data)) < 4


def test_our_p3_profile_has_the_published_primaries():
    output, _ = cleaned(file(portrait(), "png", icc_profile=icc.build("", P3_GAMUT, SRGB_CURVE)))
    profile = ImageCms.ImageCmsProfile(io.BytesIO(opened(output).info["icc_profile"])).profile
    assert profile.red_colorant[0] == pytest.approx((0.5151, 0.2412, -0.0011), abs=3e-4)
    assert profile.green_colorant[0] == pytest.approx((0.2920, 0.6922, 0.0419), abs=3e-4)


def test_a_calibrated_screens_profile_keeps_its_colours_and_loses_its_name(process):
    gamut = (0.3127, 0.3290, 0.66, 0.33, 0.28, 0.65, 0.15, 0.07)
    data = file(portrait(), "png", icc_profile=icc.build("DELL 7XK2", gamut, icc.power_curve(1.8)))
    output, _ = process(data)
    assert "7XK2".encode("utf-16-be") not in opened(output).info["icc_profile"]
    assert difference(seen_in_srgb(output), seen_in_srgb(data)) < 1


def test_a_camera_set_to_adobe_rgb_does_not_turn_dull(process):
    block = Image.Exif()
    block[0x8769] = {0xA001: 0xFFFF, 0xA005: {1: "R03"}}
    output, _ = process(file(Image.new("RGB", (16, 16), (150, 100, 80)), "jpeg", exif=block.tobytes()))
    assert seen_in_srgb(output)[0, 0, 0] > 160


@pytest.mark.parametrize("target", ["same", "jpeg"])
def test_a_pngs_gamma_is_kept(target):
    output, _ = rebuilt(png_with(file(Image.new("L", (16, 16), 55), "png"), b"gAMA", struct.pack(">I", 100000)), target)
    if target == "same":
        assert (opened(output).info["gamma"], opened(output).mode) == (1, "L")
    else:
        assert seen_in_srgb(output)[0, 0] == pytest.approx(128, abs=2)


def test_p3_given_as_code_points_stays_p3():
    data = file(portrait(), "heic", color_primaries=12, transfer_characteristics=13, matrix_coefficients=6)
    profile = opened(rebuilt(data, "jpeg")[0]).info["icc_profile"]
    assert ImageCms.getProfileDescription(io.BytesIO(profile)).strip() == "Display P3"


def test_hdr_is_brought_to_an_ordinary_screen_with_a_warning():
    middle_grey = 0.4179  # PQ's signal for 18% of a 203 nit white.
    data = raw_png(np.full((8, 8, 3), int(middle_grey * 65535)), 16, 2, (b"cICP", bytes([9, 16, 0, 1])))
    output, report = rebuilt(data, "jpeg")
    assert seen_in_srgb(output)[0, 0] == pytest.approx(118, abs=5)
    assert any("HDR" in warning for warning in report.warnings)


@pytest.mark.parametrize(("format", "mode"), [("jpeg", "CMYK"), ("tiff", "CMYK"), ("tiff", "LAB")])
def test_print_colours_become_the_same_colours_in_rgb(format, mode):
    output, report = rebuilt(file(portrait().convert(mode), format))
    assert difference(seen(output), portrait()) < 5
    assert mode in report.warnings[0]


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("format", PILLOW_NAMES)
def test_grey_stays_grey_whatever_is_painted_on_it(format, mode):
    photo = decode(file(portrait().convert("L").convert(mode), format))
    assert photo.grey
    photo.frames[0][:10] = (255, 0, 0)
    assert np.ptp(seen(encode(photo, "same", keep_credit=False).data), axis=2).max() <= 1


@pytest.mark.parametrize("format", ["png", "tiff"])
def test_deep_grey_is_scaled_not_clipped_and_the_loss_is_named(format):
    output, report = rebuilt(file(Image.fromarray(np.full((4, 4), 0x8000, np.uint16)), format))
    assert (seen(output) == 128).all()
    assert "16 bits" in report.warnings[0]


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16])
def test_a_pngs_transparent_grey_is_found_at_every_depth(bits, process):
    samples = np.array([[[0], [1], [2**bits - 1], [1]]])
    output, _ = process(raw_png(samples, bits, 0, (b"tRNS", struct.pack(">H", 1))))
    assert decode(output).alphas[0].tolist() == [[255, 0, 255 * (bits > 1), 0]]


@pytest.mark.parametrize("format", ["png", "webp", "heic", "avif", "tiff", "gif"])
def test_transparency_stays(format, process):
    image = portrait().convert("RGBA")
    image.paste((0, 0, 0, 0), (0, 0, 32, 32))
    assert difference(seen(process(file(image, format))[0], "RGBA")[..., 3], image.getchannel("A")) < 1


def test_a_bmps_transparency_stays(process):
    header = struct.pack(
        "<2sI4xIIiiHHII16x4I", b"BM", 78, 70, 56, 2, 1, 1, 32, 3, 8, 255 << 16, 255 << 8, 255, 255 << 24
    )
    output, _ = process(header + bytes([1, 2, 3, 255, 4, 5, 6, 100]))
    assert seen(output, "RGBA").tolist() == [[[3, 2, 1, 255], [6, 5, 4, 100]]]


def test_transparency_asked_for_as_jpeg_turns_white_with_a_warning(process):
    output, report = process(file(Image.new("RGBA", (16, 16), (9, 9, 9, 0)), "png"), "jpeg")
    assert (seen(output) == 255).all()
    assert "transparency" in report.warnings[0]


def animation(format, transparent=False, **options):
    frames = [Image.new("RGBA", (48, 32), (0, 0, 0, 0) if transparent else "teal") for _ in range(3)]
    for index, frame in enumerate(frames):
        frame.paste("orange", (4 + 13 * index, 5, 15 + 13 * index, 20))
    options |= {"disposal": 2} if format == "gif" and transparent else {}
    return file(frames[0], format, save_all=True, append_images=frames[1:], duration=[40, 250, 1000], **options)


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("format", ANIMATED)
def test_an_animation_keeps_its_frames_and_timing(format, transparent, process):
    data = animation(format, transparent, loop=3)
    output, _ = process(data)
    assert opened(output).info.get("loop") == opened(data).info.get("loop")
    for (after, duration), (before, expected) in zip(frames_of(output), frames_of(data), strict=True):
        assert duration == expected
        assert difference(after * after[..., 3:] // 255, before * before[..., 3:] // 255) < 3


@pytest.mark.parametrize("format", ANIMATED)
def test_frames_that_an_edit_made_equal_are_not_merged(format):
    photo = decode(animation(format))
    for pixels in photo.frames:
        pixels[:] = 90
    assert [time for _, time in frames_of(encode(photo, "same", keep_credit=False).data)] == [40, 250, 1000]


@pytest.mark.parametrize(("asked", "given"), [("webp", "webp"), ("png", "png"), ("jpeg", "gif")])
def test_an_animation_is_never_cut_to_one_frame(asked, given, process):
    output, report = process(animation("gif"), asked)
    assert (report.format, len(frames_of(output))) == (given, 3)
    assert bool(report.warnings) == (asked != given)
    assert decode(output).timing.plays == 1


@pytest.mark.parametrize("format", ["tiff", "heic"])
def test_pages_of_different_sizes_all_stay(format, process):
    pages = [portrait(), portrait().convert("L").reduce(2), portrait().rotate(90, expand=True)]
    pages[0].info["icc_profile"] = icc.build("", P3_GAMUT, SRGB_CURVE)
    data = file(pages[0], format, save_all=True, append_images=pages[1:])
    assert inspect(data).pixels == sum(page.width * page.height for page in pages)
    for after, before in zip(decode(process(data)[0]).frames, decode(data).frames, strict=True):
        assert difference(after, before) < 4


@pytest.mark.parametrize("size", [(1, 1), (20000, 50)])
@pytest.mark.parametrize("format", ["jpeg", "png", "avif", "tiff", "bmp", "gif"])
def test_extreme_shapes_work(format, size):
    data = file(Image.new("RGB", size, "teal"), format, **({"speed": 10} if format == "avif" else {}))
    assert opened(rebuilt(data)[0]).size == size
    assert max(as_posted(decode(data).frames[0]).shape[:2]) == min(size[0], 1080)


@pytest.mark.parametrize("size", [(1, 1), (4099, 65)])
def test_a_heic_of_any_shape_works(size):
    output, _ = rebuilt(file(Image.new("RGB", size, "teal"), "heic"))
    assert difference(seen(cleaned(output)[0]), Image.new("RGB", size, "teal")) < 2


def test_a_panorama_too_long_for_webp_becomes_a_png_with_a_warning():
    _, report = cleaned(file(Image.new("RGB", (20000, 50)), "jpeg"), "webp")
    assert report.format == "png"
    assert "16,383" in report.warnings[0]


def with_faint_pattern(photo):
    pixels = photo.frames[0]
    before = pixels.astype(float)
    noise = np.random.default_rng(0).normal(0, 3, (len(pixels) // 3, pixels.shape[1] // 3)).astype(np.float32)
    pattern = np.asarray(Image.fromarray(noise).resize(pixels.shape[1::-1]))
    pixels[:] = (before + pattern[..., None]).round().clip(0, 255)
    return before, pixels - before


@pytest.mark.parametrize(("format", "mode"), [*((format, "RGB") for format in PILLOW_NAMES), ("png", "P")])
def test_a_faint_cloak_survives_even_a_coarse_source(format, mode):
    photo = decode(file(astronaut().crop((130, 30, 322, 222)).convert(mode), format, quality=40))
    before, pattern = with_faint_pattern(photo)
    survived = seen(encode(photo, "same", keep_credit=False).data) - before
    assert (survived * pattern).sum() / (pattern**2).sum() > 0.75


@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4"])
@pytest.mark.parametrize("quality", [80, 90, 98])
def test_a_camera_jpeg_stays_within_1_3_times_its_size(quality, subsampling):
    data = file(landscape(), "jpeg", quality=quality, subsampling=subsampling, exif=exif(Orientation=6))
    photo = decode(data)
    with_faint_pattern(photo)
    assert len(encode(photo, "same", keep_credit=False).data) <= 1.3 * len(data)


def test_a_jpeg_that_hardly_compresses_is_written_whole():
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    data = file(Image.fromarray(noise), "jpeg", quality=100, subsampling="4:4:4")
    assert difference(seen(rebuilt(data)[0]), noise) < 2


def test_a_preview_is_small_upright_srgb_and_bare():
    profile = icc.build("", P3_GAMUT, SRGB_CURVE)
    data = file(Image.new("RGB", (200, 100), (200, 90, 60)), "heic", icc_profile=profile, exif=exif(Orientation=6))
    small = opened(preview(data, 50))
    assert (small.format, small.size, dict(small.getexif())) == ("JPEG", (25, 50), {})
    assert np.asarray(small)[0, 0] == pytest.approx(seen_in_srgb(data)[0, 0], abs=3)


@pytest.mark.parametrize("format", ["jpeg", "heic", "avif"])
def test_full_colour_resolution_stays(format):
    stripes = np.tile(np.array([(220, 30, 30), (30, 30, 220)], np.uint8), (64, 32, 1))
    assert difference(seen(rebuilt(file(Image.fromarray(stripes), format, subsampling="4:4:4"))[0]), stripes) < 8


@pytest.mark.parametrize(("size", "small"), [((1500, 100), (1080, 72)), ((2, 5000), (1, 1080)), ((90, 60), (90, 60))])
def test_shrinking_gives_a_new_array_of_area_averages(size, small):
    pixels = np.random.default_rng(0).integers(0, 255, (*size[::-1], 3), np.uint8)
    expected = pixels.astype(float)
    for axis, side in enumerate(small[::-1]):
        edges, starts = np.linspace(0, pixels.shape[axis], side + 1)[:, None], np.arange(pixels.shape[axis])
        shares = np.diff((edges - starts).clip(0, 1), axis=0) * side / pixels.shape[axis]
        expected = np.moveaxis(np.tensordot(shares, expected, (1, axis)), 0, axis)
    assert np.abs(shrink(pixels) - expected).max() <= 1
    assert not np.shares_memory(shrink(pixels), pixels)
