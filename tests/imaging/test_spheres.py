"""A photo sphere stays one."""

import re

import pytest

from photoveil.media.image import decode
from tests.imaging.files import SPHERE, WITH_METADATA, cleaned, file, opened, png_with, portrait

KEPT = {"ProjectionType": "equirectangular", "FullPanoWidthPixels": "64", "CroppedAreaTopPixels": "3"}
KEPT |= {"PoseRollDegrees": "-2.5"}


def sphere(format, xmp=SPHERE):
    if format == "png":
        return png_with(file(portrait(), format), b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp)
    return file(portrait(), format, **({"tiffinfo": {700: xmp}} if format == "tiff" else {"xmp": xmp}))


def tags(data):
    return dict(re.findall(r'GPano:(\w+)="(.*?)"', opened(data).info.get("xmp", b"").decode()))


@pytest.mark.parametrize("format", WITH_METADATA)
def test_the_projection_stays_and_the_heading_and_date_go(format, process):
    output, report = process(sphere(format))
    assert tags(output) == KEPT
    assert not re.search(b"SECRET|Heading|2001-", output)
    assert {"time", "software"} <= set(report.removed_metadata)
    assert decode(output).removed_metadata == ()


@pytest.mark.parametrize("target", ["png", "webp"])
def test_the_projection_follows_a_change_of_format(target):
    assert tags(cleaned(sphere("jpeg"), target)[0]) == KEPT


@pytest.mark.parametrize("value", [b"SECRET", b"&quot;SECRET"])
def test_a_projection_that_we_do_not_know_carries_nothing_over(value):
    assert b"GPano" not in cleaned(sphere("jpeg", SPHERE.replace(b"equirectangular", value)))[0]


def test_a_format_that_cannot_keep_it_says_so(process):
    output, report = process(
        file(portrait(), "gif")[:-1] + b"!\xff\x0bXMP DataXMP" + SPHERE + bytes([1, *range(255, -1, -1), 0]) + b";"
    )
    assert b"GPano" not in output
    assert any("panorama" in warning for warning in report.warnings)
