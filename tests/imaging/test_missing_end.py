"""A file without its end mark gives the same result as a whole one, whatever follows its pixels."""

import pytest
from PIL import Image

from photoveil.media.image import inspect
from tests.imaging.files import cleaned, file, portrait, refusal

VIDEO = b"\0\0\0\x10ftypmp42\0\0\0\0\0\0\0\x40mdatSECRET"
TRAILERS = {
    "nothing": (b"", ()),
    "text": (b"\0\0\1\x0a\x0e\0\0\0Image_UTC_Data978307200000SECRET", ("trailing bytes",)),
    "long text": (b"SECRET" * 2000, ("trailing bytes",)),
    "a segment": (b"\xff\xfe\0\x08SECRET", ("trailing bytes",)),
    "a video": (VIDEO + b"\x12\xff\xe3\x7f\xffSECRET\xff\xc0\0\x09", ("video",)),
    "a video that holds an end marker": (VIDEO + b"\xff\xd9SECRET", ("video",)),
    "a video that holds a scan": (VIDEO + b"\xff\xda\0\x08SECRET\xff\xd8", ("video",)),
    "a picture": (file(portrait(), "jpeg", comment="SECRET"), ("second image",)),
}
JPEGS = {
    "baseline": file(portrait(), "jpeg"),
    "optimised": file(portrait().crop((0, 0, 61, 75)), "jpeg", 60, optimize=True),
    "progressive": file(portrait(), "jpeg", progressive=True),
    "restarts": file(portrait(), "jpeg", restart_marker_blocks=2),
    "grey": file(portrait().convert("L"), "jpeg"),
    "flat": file(Image.new("RGB", (40, 24), "grey"), "jpeg"),
}


@pytest.mark.parametrize("trailer", TRAILERS)
@pytest.mark.parametrize("kind", JPEGS)
def test_a_jpeg_ends_after_its_last_scan(kind, trailer):
    tail, words = TRAILERS[trailer]
    output, report = cleaned(JPEGS[kind][:-2] + tail)
    assert output == JPEGS[kind]
    assert report.removed_metadata == words
    assert any("video" in warning for warning in report.warnings) == (words == ("video",))


def test_half_an_end_marker_is_no_trailer():
    output, report = cleaned(JPEGS["baseline"][:-1])
    assert (output, report.removed_metadata) == (JPEGS["baseline"], ())


@pytest.mark.parametrize("trailer", ["text", "a video"])
@pytest.mark.parametrize(("format", "end"), [("jpeg", 2), ("png", 12), ("gif", 1)])
def test_what_follows_a_missing_end_goes_and_is_listed(format, end, trailer, process):
    data, (tail, words) = file(portrait(), format), TRAILERS[trailer]
    output, report = process(data[:-end] + tail)
    assert output == process(data)[0] or format == "jpeg"  # Whose rebuilding looks at the file's size.
    assert b"SECRET" not in output
    assert words[0] in report.removed_metadata
    assert inspect(data[:-end] + tail) == inspect(data)


@pytest.mark.parametrize("trailer", ["nothing", "a video", "a picture"])
@pytest.mark.parametrize("kind", ["baseline", "progressive", "restarts"])
def test_a_jpeg_that_lacks_pixels_too_is_refused(kind, trailer):
    data = JPEGS[kind]
    cuts = [len(data) * 2 // 3, data.rindex(b"\xff\xda"), data.rfind(b"\xff\xd3"), data.rfind(b"\xff\xc4")]
    for cut in (cut for cut in cuts if cut > 0):
        assert refusal(cleaned, data[:cut] + TRAILERS[trailer][0]).code == "damaged"


def test_a_video_is_not_taken_for_missing_pixels():
    assert refusal(cleaned, JPEGS["baseline"][:-200] + VIDEO * 100).code == "damaged"


def test_a_comment_between_the_last_scan_and_the_end_is_a_comment():
    output, report = cleaned(JPEGS["baseline"][:-2] + b"\xff\xfe\0\x08SECRET\xff\xd9")
    assert (output, report.removed_metadata) == (JPEGS["baseline"], ("comments",))
