"""Chromium plays a video's copy to its end, as long and as upright as the original."""

import base64

import pytest

from photoveil import DetailChoice
from tests.video.clips import clip, protect, scenery
from tests.video.test_cleaning import with_edits

PLAY = """async (source) => {
  const video = Object.assign(document.createElement("video"), { src: source, muted: true, playbackRate: 16 });
  await new Promise((ended, failed) => {
    video.onended = ended;
    video.onerror = () => failed(new Error(video.error.message));
    video.play();
  });
  return [video.videoWidth, video.videoHeight, Math.round(10 * video.duration), video.webkitAudioDecodedByteCount > 0];
}"""


def test_cleaned_and_painted_copies_play(page, tmp_path):
    if not page.evaluate("document.createElement('video').canPlayType('video/mp4; codecs=\"avc1.64001f\"')"):
        pytest.skip("this Chromium has no H.264")
    turned = clip(tmp_path / "a.mp4", setup=lambda _, stream: stream.set_display_rotation(90))
    trimmed = with_edits(clip(tmp_path / "b.mp4", scenery(30), muxing={"movie_timescale": "1000"}), [(1.0, 1.8)])
    for source, shown in ((turned, [64, 96, 12, True]), (trimmed, [96, 64, 8, True])):
        for choices in ((), [DetailChoice((0, 0, 20, 20))]):
            data = base64.b64encode(protect(source, choices)[0].read_bytes()).decode()
            assert page.evaluate(PLAY, f"data:video/mp4;base64,{data}") == shown
