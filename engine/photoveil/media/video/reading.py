"""Open a video, refuse what is past the limits or not whole, and decode it a frame at a time."""

import errno
import io
import struct
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from photoveil.errors import PhotoveilError
from photoveil.media.image.limits import check_room
from photoveil.media.mp4_boxes import size_of
from photoveil.media.video import (
    HEAD_BYTES,
    MAX_SIDE,
    VIDEO_FORMATS,
    check_seconds,
    check_sides,
    check_video_bytes,
    damaged,
    video_format,
)
from photoveil.media.video.structure import check_avi, check_matroska, movie_box
from photoveil.report import VideoReport

if TYPE_CHECKING:
    import numpy as np

_DEMUXERS = {"webm": "matroska", "mkv": "matroska", "avi": "avi"}
_COMPLETENESS_CHECKS = {"matroska": check_matroska, "avi": check_avi, "mov": movie_box}
STILLS = Disposition.attached_pic | Disposition.timed_thumbnails
_UNTURNED = (65536, 0, 0, 0, 65536, 0, 0, 0, 1 << 30)
_USUAL_RATE, _MAX_RATE = 30, 1000
"""Frames a second. A browser's recording states no rate, and FFmpeg then gives that of its millisecond clock."""


@contextmanager
def refusing_damage() -> Iterator[None]:
    """FFmpeg's complaints about a file. A full disk or a lack of memory stays what it is."""
    try:
        yield
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):  # A damaged index claims billions of frames, too.
            check_room(MAX_SIDE**2 // 2)
        elif isinstance(error, OSError) and error.errno not in (errno.EPERM, errno.EIO):  # These two mean bad data.
            raise
        raise damaged() from error


def _open(path: Path, format: str, **options: str) -> InputContainer:
    """The demuxer is named, so that no playlist under a video's name makes FFmpeg open anything else."""
    return av.open(
        str(path.absolute()),
        format=_DEMUXERS.get(format, "mov"),
        container_options=options,
        options={"max_pixels": str(MAX_SIDE**2)},
        metadata_errors="replace",
    )


@dataclass(frozen=True)
class VideoFile:
    path: Path
    format: str
    stream: int
    """The index of the one that holds the picture."""
    size: tuple[int, int]
    """Width and height as stored, which `matrix` turns upright."""
    matrix: tuple[int, ...]
    seconds: float
    frames: int
    """An estimate, where the container does not say."""
    rate: Fraction
    pixel_shape: Fraction | None
    sound: bool
    first: av.VideoFrame = field(repr=False)

    @property
    def is_mp4(self) -> bool:
        """Whether it is an MP4, or of its kin."""
        return self.format not in _DEMUXERS

    @property
    def is_sideways(self) -> bool:
        return abs(self.matrix[1]) > abs(self.matrix[0])

    @property
    def upright_size(self) -> tuple[int, int]:
        return (self.size[1], self.size[0]) if self.is_sideways else self.size

    def open(self, **options: str) -> InputContainer:
        return _open(self.path, self.format, **options)

    def upright(self, plane: "np.ndarray") -> "np.ndarray":
        """A view, through which the plane can be written too."""
        a, b, _, c, d = self.matrix[:5]
        view, across, down = (plane.swapaxes(0, 1), c, b) if self.is_sideways else (plane, a, d)
        return view[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]

    def decode(self, threads: int = 0) -> Generator[av.VideoFrame, None, None]:
        """The frames that a player shows, each with a later `pts` than the last."""
        with refusing_damage(), self.open() as container:
            stream, last = container.streams.video[_among_videos(container, self.stream)], None
            stream.thread_type, stream.thread_count = "AUTO", threads
            step = max(1, round(1 / (self.rate * (stream.time_base or 1))))
            for frame in container.decode(stream):
                if frame.is_corrupt:
                    raise damaged()
                given = frame.dts if self.format == "avi" else frame.pts  # An AVI knows only the order of decoding.
                if given is None:
                    given = 0 if last is None else last + step
                frame.pts = last = given if last is None else max(given, last + 1)
                frame.time_base = stream.time_base
                check_sides(frame.width, frame.height)
                check_seconds(frame.time - (self.first.time or 0))
                yield frame

    def report(self) -> VideoReport:
        width, height = self.upright_size
        sound: Literal["kept", "none"] = "kept" if self.sound else "none"
        return VideoReport(seconds=round(self.seconds, 3), width=width, height=height, frames=self.frames, sound=sound)


def _among_videos(container: InputContainer, index: int) -> int:
    return [stream.index for stream in container.streams.video].index(index)


def _format_of(path: Path) -> str:
    with path.open("rb") as file:
        if not (head := file.read(HEAD_BYTES)):
            raise PhotoveilError("empty", "The file is empty.")
        if (format := video_format(head)) is None:
            titles = ", ".join(format.title for format in VIDEO_FORMATS.values())
            raise PhotoveilError("unsupported_format", f"This is not a video that Photoveil knows. It reads {titles}.")
        check_video_bytes(size_of(file))
        if format not in _DEMUXERS:
            movie_box(file)
    return format


def _picture_of(container: InputContainer) -> av.VideoStream:
    streams = [stream for stream in container.streams.video if not stream.disposition & STILLS]
    if not streams:
        raise PhotoveilError("unsupported_format", "This file holds no moving picture, so it is not a video.")
    stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
    if stream.codec_context is None:
        raise PhotoveilError("unsupported_format", "This video's codec cannot be read. Export it as H.264 first.")
    return stream


def read_header(path: Path) -> VideoFile:
    """Reads no more than the index and the first frame."""
    format = _format_of(path)
    with refusing_damage(), _open(path, format) as container:
        stream, seconds = _picture_of(container), (container.duration or 0) / av.time_base
        check_seconds(seconds)
        check_sides(stream.width, stream.height)
        if (first := next(container.decode(stream), None)) is None:
            raise damaged()
        turn = first.side_data.get("DISPLAYMATRIX")
        rate = Fraction(stream.average_rate or stream.guessed_rate or _USUAL_RATE)
        return VideoFile(
            path=path,
            format=format,
            stream=stream.index,
            size=(first.width, first.height),
            matrix=_UNTURNED if turn is None else struct.unpack("9i", bytes(turn)),
            seconds=seconds,
            frames=stream.frames or round(seconds * rate) * (rate < _MAX_RATE),
            rate=rate if rate < _MAX_RATE else Fraction(_USUAL_RATE),
            pixel_shape=stream.sample_aspect_ratio,
            sound=bool(container.streams.audio),
            first=first,
        )


def read(path: Path) -> VideoFile:
    """The header of a file whose container is whole."""
    video = read_header(path)
    with path.open("rb") as file:
        _COMPLETENESS_CHECKS[_DEMUXERS.get(video.format, "mov")](file)
    return video


def with_frames_counted(video: VideoFile) -> VideoFile:
    """A browser's recording does not say how long it is."""
    if video.frames:
        return video
    with video.open() as container:
        return replace(
            video, frames=sum(bool(packet.size) for packet in container.demux(container.streams[video.stream]))
        )


def hides_frames(video: VideoFile) -> bool:
    """Whether it holds trimmed-off frames, which are not scanned for faces but would be in a plain copy."""
    with video.open() as container:
        return any(entry.is_discard for entry in container.streams[video.stream].index_entries)


def inspect(path: Path) -> VideoReport:
    return read_header(path).report()


class Viewer:
    """Gives frames upright, with their longer side at most `longest`."""

    def __init__(self, video: VideoFile, longest: int, format: str = "rgb24") -> None:
        self._video, self._format, self._reformatter = video, format, VideoReformatter()
        self.scale = min(1, longest / max(video.size))
        self._size = [max(1, round(side * self.scale)) for side in video.size]

    def __call__(self, frame: av.VideoFrame) -> "np.ndarray":
        width, height = self._size
        small = self._reformatter.reformat(frame, width, height, self._format, interpolation="AREA", threads=1)
        return self._video.upright(small.to_ndarray()).copy()


def as_jpeg(pixels: "np.ndarray") -> bytes:
    from PIL import Image

    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def poster(path: Path, longest: int = 320) -> bytes:
    """The first frame, as a JPEG."""
    video = read_header(path)
    with refusing_damage():
        return as_jpeg(Viewer(video, longest)(video.first))
