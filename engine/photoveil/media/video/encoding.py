"""A new picture for a video: each frame is decoded, painted on and encoded, with its time and colours as they were."""

import struct
from collections.abc import Callable, Iterator

import av
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from photoveil.media.video.reading import VideoFile

_SETTINGS = {
    # Looking ahead makes `superfast` as small and as good as `veryfast`, in half the time.
    "libx264": {"preset": "superfast", "crf": "20", "x264-params": "mbtree=1:rc-lookahead=10"},
    "libx265": {"preset": "ultrafast", "crf": "20"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "7", "crf": "26", "row-mt": "1"},
}
_LOSS_WARNINGS = {
    "DOVI_RPU_BUFFER": "Dolby Vision was lost in re-encoding. The HDR picture under it stays.",
    "DYNAMIC_HDR_PLUS": "HDR10+ was lost in re-encoding. The HDR picture under it stays.",
    "SPHERICAL": "The copy is no longer marked as a 360° video.",
    "STEREO3D": "The copy is no longer marked as a 3D video.",
}


def _x265_settings(frame: av.VideoFrame, threads: int) -> str:
    settings = ["log-level=none", "info=0", f"pools={threads}"]
    if (display := frame.side_data.get("MASTERING_DISPLAY_METADATA")) is not None:
        numbers = struct.unpack_from("20i", bytes(display))
        values = [top / (bottom or 1) for top, bottom in zip(numbers[::2], numbers[1::2], strict=True)]
        red, green, blue, white = (
            f"({x * 50000:.0f},{y * 50000:.0f})" for x, y in zip(values[:8:2], values[1:8:2], strict=True)
        )
        settings.append(f"master-display=G{green}B{blue}R{red}WP{white}L({values[9] * 1e4:.0f},{values[8] * 1e4:.0f})")
    if (light := frame.side_data.get("CONTENT_LIGHT_LEVEL")) is not None:
        settings.append("max-cll={},{}".format(*struct.unpack_from("2I", bytes(light))))
    return ":".join(settings)


class AsPlanar:
    """Gives each frame as 4:2:0 of 8 or 10 bits, and of the first one's size, made even: that is what players take."""

    def __init__(self, video: VideoFile) -> None:
        first, self._reformatter = video.first, VideoReformatter()
        self.deep = first.format.components[0].bits > 8 and video.format != "avi"
        self.format = "yuv420p10le" if self.deep else "yuvj420p" if first.format.name == "yuvj420p" else "yuv420p"
        self.size = [side + side % 2 for side in video.size]
        self._colours = {"dst_colorspace": "ITU709", "dst_color_range": "MPEG"} if first.format.is_rgb else {}

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        return self._reformatter.reformat(frame, self.size[0], self.size[1], self.format, threads=1, **self._colours)  # type: ignore[arg-type]


class Repainted:
    """A `writing.Picture`. `edit` is given each frame's index, and the frame to change."""

    def __init__(self, video: VideoFile, threads: int, edit: Callable[[int, av.VideoFrame], None]) -> None:
        self._video, self._threads, self._edit, self._plain = video, threads, edit, AsPlanar(video)

    @property
    def losses(self) -> list[str]:
        return [text for kind, text in _LOSS_WARNINGS.items() if self._video.first.side_data.get(kind) is not None]

    def add_to(self, output: OutputContainer) -> av.VideoStream:
        video, plain = self._video, self._plain
        codec = "libvpx-vp9" if video.format == "webm" else "libx265" if plain.deep else "libx264"
        settings = _SETTINGS[codec] | ({"bf": "0"} if video.format == "avi" else {})
        if codec == "libx265":
            settings["x265-params"] = _x265_settings(video.first, self._threads)
        stream = output.add_stream(codec, video.rate, settings)
        assert isinstance(stream, av.VideoStream)
        context, first = stream.codec_context, plain(video.first)
        (context.width, context.height), context.pix_fmt = plain.size, plain.format.replace("yuvj", "yuv")
        context.time_base = stream.time_base = video.first.time_base or 1 / video.rate
        context.thread_type, context.thread_count, context.bit_rate = "FRAME", self._threads, 0
        context.gop_size = max(1, round(2 * video.rate))
        for name in ("colorspace", "color_range", "color_primaries", "color_trc"):
            setattr(context, name, getattr(first, name))
        if video.pixel_shape:
            context.sample_aspect_ratio = video.pixel_shape
        if codec == "libx265" and video.is_mp4:
            context.codec_tag = "hvc1"
        if video.first.side_data.get("DISPLAYMATRIX") is not None:
            stream.set_display_matrix(video.matrix)
        self._stream = stream
        return stream

    def packets(self) -> Iterator[av.Packet]:
        for index, frame in enumerate(map(self._plain, self._video.decode(self._threads))):
            self._edit(index, frame)
            frame.pict_type = PictureType.NONE
            yield from self._stream.encode(frame)
        yield from self._stream.encode(None)
