"""What is offered for a face that the engine could not hide."""

import pytest

from photoveil import Options, Protector
from tests import photos
from tests.engine import scripted

OTHER_ACTIONS = [("action", name, None) for name in ("anonymize", "soften", "cover")]
ENROLL = ("enroll", None, None)


@pytest.mark.parametrize(
    ("options", "offered"),
    [
        ({"strength": "light"}, [("stronger", "cloak", "balanced"), *OTHER_ACTIONS, ENROLL]),
        ({}, [("stronger", "cloak", "strong"), *OTHER_ACTIONS, ENROLL]),
        ({"strength": "strong"}, [*OTHER_ACTIONS, ENROLL]),
        ({"faces": "soften"}, OTHER_ACTIONS[2:]),
        ({"faces": "cover", "cover": "blur"}, [("solid_cover", "cover", None)]),
    ],
)
def test_the_remedies_are_what_is_stronger_in_order(monkeypatch, options, offered):
    scripted.useless_cloaks(monkeypatch)
    scripted.judged(monkeypatch, 0.9)
    report = Protector(Options(retrieval="keep", **options)).protect(photos.saved(photos.head())).report
    assert [(remedy.code, remedy.action, remedy.strength) for remedy in report.remedies] == offered
    assert {remedy.faces for remedy in report.remedies} == {(0,)}
