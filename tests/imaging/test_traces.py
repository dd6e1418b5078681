"""A fingerprint's change is found again on a face whose box is only roughly known."""

import numpy as np
import pytest
from PIL import Image

from photoveil.media.image import fingerprints
from photoveil.media.image.fingerprints import traces
from tests import photos
from tests.imaging.cloaks import again, cloaked, next_shot, picture, reframed, report_of, restored

BOX = 176, 66, 96, 116
ORIGINAL = again(photos.astronaut(), "PNG")


def protected(seed=0):
    output, report = cloaked(ORIGINAL, [BOX], seed)
    return output, fingerprints.make(ORIGINAL, output, report).data


def traces_in(fingerprint):
    return fingerprints.traces_in(fingerprint, report_of([BOX]), signed=False)


def found_in(data, stored, moved=lambda at: at):
    """In a box that is a little off, as a detector's is."""
    x, y, width, height = BOX
    corners = np.array([moved(complex(x + 4, y - 3)), moved(complex(x + width + 1, y + height + 2))])
    box = corners.real.min(), corners.imag.min(), np.ptp(corners.real), np.ptp(corners.imag)
    return traces.find(stored, traces.patch_of(np.asarray(picture(data)), tuple(map(round, box))))


def test_each_reframed_copy_is_whole_by_its_own_trace_among_others_of_that_photo():
    output, _ = protected()
    stored = [traces_in(protected(seed)[1]) for seed in (1, 0, 2)]
    for name, copy, moved in reframed(picture(output), [BOX]):
        assert found_in(copy, stored, moved).whole, name


def test_the_original_the_next_shot_and_another_face_hold_no_change():
    stored = [traces_in(protected()[1])]
    assert not found_in(ORIGINAL, stored).changed
    assert not found_in(again(next_shot(photos.astronaut(), 1.5)), stored).changed
    assert found_in(again(photos.hopper()), stored) is None


def test_a_face_with_a_half_pasted_back_is_not_whole():
    output, fingerprint = protected()
    found = found_in(restored(picture(output), picture(ORIGINAL), [BOX], (0, 0, 0.5, 1)), [traces_in(fingerprint)])
    assert found.changed and not found.whole


def test_only_a_cloak_that_no_signature_knows_leaves_a_trace():
    _, fingerprint = protected()
    assert fingerprints.traces_in(fingerprint, report_of([BOX]), signed=True) is None
    assert fingerprints.traces_in(fingerprint, report_of([BOX], "cover"), signed=False) is None
    assert traces_in(fingerprint[:-9]) is None


@pytest.mark.parametrize("box", [(-8, -8, 40, 40), (40, 40, 40, 50), (0, 0, 64, 64)])
def test_a_blank_at_the_edge_and_damaged_records_give_nothing(box):
    good = traces_in(protected()[1])
    patch = traces.patch_of(np.asarray(Image.new("RGB", (64, 64), "grey")), box)
    assert traces.find([b"", good[:-1], b"\x04" + good[1:], good], patch) is None
