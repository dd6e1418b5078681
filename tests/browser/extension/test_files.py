"""Which files are replaced, and under what name."""

import pytest

from tests import photos
from tests.browser.extension.conftest import TAKEN

PDF = b"%PDF-1.7\n\x00\x01 SecretCamera"
VIDEO = b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom" + bytes(100)


def test_order_is_kept_and_other_files_pass_untouched(user, save):
    visit = user.open("input")
    user.pick(save("z.jpg"), save("cv.pdf", PDF), save("a.jpg"), save("notes.jpg", b"only text"), save("empty", b""))
    z, cv, a, notes, empty = visit.wait("uploaded", 5)
    assert [file.name for file in visit.uploaded] == ["z.jpg", "cv.pdf", "a.jpg", "notes.jpg", "empty"]
    assert z.protected and a.protected
    assert (cv.data, notes.data, empty.data, cv.modified_ms) == (PDF, b"only text", b"", str(TAKEN * 1000))


def test_a_photo_is_known_by_its_bytes_and_renamed_only_when_its_format_changes(user, save):
    small = photos.landscape().reduce(4)
    names = {"scan": "JPEG", "a.txt": "JPEG", "b.JPEG": "JPEG", "c.png": "PNG", "d.webp": "WEBP", "e.tif": "TIFF"}
    visit = user.open("input")
    user.pick(*(save(name, photos.with_gps(small, format)) for name, format in names.items()))
    assert visit.got_only_protected(len(names))
    assert [file.name for file in visit.uploaded] == ["scan", "a.txt", "b.JPEG", "c.jpg", "d.jpg", "e.jpg"]


@pytest.mark.thorough
def test_neutral_names_replace_those_of_photos(user, daemon, save):
    daemon.configure(neutral_names=True)
    visit = user.open("input")
    user.pick(save("IMG_20240101 at Mum's.jpeg"), save("cv.pdf", PDF), save("second"))
    assert [file.name for file in visit.wait("uploaded", 3)] == ["photo-1.jpg", "cv.pdf", "photo-2.jpg"]


@pytest.mark.thorough
def test_video_passes_with_a_notice_even_without_the_daemon(user, extension, save):
    extension.store(token="")
    visit = user.open("input")
    user.pick(save("clip.mp4", VIDEO))
    user.sees("Video is not protected")
    assert visit.wait("uploaded")[0].data == VIDEO


@pytest.mark.thorough
def test_twenty_photos_and_a_30_mb_one_arrive_in_order(user, save, photo):
    paths = [save(f"{number}.jpg") for number in range(20, 0, -1)]
    paths.append(save("large.jpg", photo.read_bytes() + bytes(30_000_000)))
    visit = user.open("input")
    user.pick(*paths)
    user.sees("Cleaned: 21 photos")
    assert visit.got_only_protected(21)
    assert [file.name for file in visit.uploaded] == [path.name for path in paths]
