"""Write a new container of the same kind, with nothing in it but the picture and the sound."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from photoveil.errors import PhotoveilError
from photoveil.media.video import check_seconds, damaged
from photoveil.media.video.edit_lists import EditListEntry, read_edits, write_edits
from photoveil.media.video.reading import VideoFile, refusing_damage
from photoveil.media.video.structure import CUT_OFF
from photoveil.media.video.user_data import UNDERSTOOD, Scrubber
from photoveil.progress import Tick

_MUXERS = {"m4v": "mp4", "mkv": "matroska"}
_TAGS_KEPT = ("hvc1", "hev1", "dvh1", "avc3", "apch", "apcn", "apcs", "apco", "ap4h", "ap4x")
"""Codec tags that are copied: Apple's players refuse HEVC and ProRes under any other."""
_AMR_SIZES = dict(enumerate((13, 14, 16, 18, 20, 21, 27, 32, 6)))
_TICK_BYTES = 4_000_000


class Picture(Protocol):
    """A new picture in place of the video's own."""

    def add_to(self, output: OutputContainer) -> av.VideoStream: ...

    def packets(self) -> Iterator[av.Packet]: ...


@dataclass
class Written:
    frames: int = 0
    seconds: float = 0
    user_data: bool = False
    """Whether metadata was taken out of a stream that was copied."""
    warnings: list[str] = field(default_factory=list)


@dataclass
class _OutputStream:
    stream: Any
    scrubber: Scrubber
    needed: set[int] | None = None
    """The file positions of the samples that are played, if an edit list hides the others."""
    first: Fraction | None = None
    last: int | None = None


def _played_samples(video: VideoFile, written: Written, copies_picture: bool) -> dict[int, set[int]]:
    """By stream. What an edit list hides is left out, as far as the rest can be decoded without it."""
    needed = {}
    with video.open() as container:
        for stream in (*container.streams.audio, container.streams[video.stream]):
            entries = stream.index_entries
            count = len(entries)
            while count and entries[count - 1].is_discard:
                count -= 1
            if stream.type == "audio":  # Audio frames overlap, so decoding needs one more.
                count = min(len(entries), count + 1)
            if count != stream.frames and not getattr(stream, "name", "").startswith("pcm"):
                needed[stream.index] = {entries[index].pos for index in range(count)}
            if stream.type == "video" and copies_picture:
                hidden = sum(entries[index].is_discard for index in range(count))
                written.frames -= hidden
                if hidden:
                    written.warnings.append(
                        f"{hidden} of the frames that were trimmed off are still in the file, unseen, as others are"
                        " decoded from them."
                    )
    return needed


def _copy_of(video: VideoFile, stream: Any, output: OutputContainer) -> _OutputStream | None:
    """None if the container cannot be given that codec."""
    if (source := stream.codec_context) is None:
        return None
    try:
        copy = output.add_stream_from_template(stream, opaque=True)
    except ValueError:
        return None
    scrubber, context = Scrubber(source.codec.canonical_name, source.extradata), copy.codec_context
    context.extradata, copy.disposition = scrubber.header, stream.disposition & Disposition.default
    copy.metadata.update({key: value for key, value in stream.metadata.items() if key.lower() == "alpha_mode"})
    if stream.type == "video":
        if stream.average_rate:
            context.framerate = video.rate
        if video.pixel_shape:
            context.sample_aspect_ratio = video.pixel_shape
        with suppress(UnicodeDecodeError):
            if (video.format == "avi" and source.codec_tag.isalnum()) or source.codec_tag in _TAGS_KEPT:
                context.codec_tag = source.codec_tag
    return _OutputStream(copy, scrubber)


def _add_copies(
    video: VideoFile,
    source: InputContainer,
    output: OutputContainer,
    written: Written,
    copies_picture: bool,
    sound: bool,
) -> dict[int, _OutputStream]:
    tracks = {}
    if copies_picture:
        stream = source.streams[video.stream]
        codec = stream.codec_context.codec
        if (track := _copy_of(video, stream, output)) is None:
            message = f"A video in {codec.long_name} cannot be copied. Export it as H.264 first."
            raise PhotoveilError("unsupported_format", message)
        tracks[stream.index] = track
        if codec.canonical_name not in UNDERSTOOD:
            written.warnings.append(f"The frames ({codec.long_name}) were copied whole, and may hold the date.")
    sounds = {stream.index: _copy_of(video, stream, output) for stream in (source.streams.audio if sound else ())}
    if sounds and not any(sounds.values()):
        raise PhotoveilError("unsupported_format", "This video's sound cannot be copied. Choose to drop the sound.")
    if not all(sounds.values()):
        written.warnings.append("A sound track that cannot be copied, such as spatial audio, was left out.")
    return tracks | {index: track for index, track in sounds.items() if track}


def _scrubbed(packet: av.Packet, track: _OutputStream) -> av.Packet:
    view = memoryview(packet)
    if (data := track.scrubber(view)) is not view:
        old, packet = packet, av.Packet(data)
        packet.pts, packet.dts, packet.duration, packet.time_base = old.pts, old.dts, old.duration, old.time_base
        packet.is_keyframe = old.is_keyframe
        for side_data in old.iter_sidedata():
            packet.set_sidedata(side_data)
    packet.stream = track.stream
    return packet


def _amr_frames(packet: av.Packet) -> Iterator[av.Packet]:
    """Old phones put several frames of 20 ms in one sample, and FFmpeg writes only one."""
    data, time, step = bytes(packet), packet.pts or 0, round(Fraction(1, 50) / packet.time_base)
    while data:
        size = _AMR_SIZES.get(data[0] >> 3 & 15, 1)
        frame, data = av.Packet(data[:size]), data[size:]
        frame.pts = frame.dts = time
        frame.duration, frame.time_base, frame.is_keyframe = step, packet.time_base, True
        time += step
        yield frame


def _copied_packets(
    video: VideoFile, source: InputContainer, tracks: Mapping[int, _OutputStream], tick: Tick
) -> Iterator[av.Packet]:
    size, next_tick, counts = video.path.stat().st_size, 0, Counter[int]()
    for packet in source.demux([source.streams[index] for index in tracks]) if tracks else ():
        if not packet.size:
            continue
        if packet.is_corrupt:
            raise damaged(CUT_OFF)
        track, place = tracks[packet.stream_index], packet.pos or 0
        counts[packet.stream_index] += 1
        if place >= next_tick:
            tick(place / size)
            next_tick = place + _TICK_BYTES
        if track.needed is None or place in track.needed:
            for part in _amr_frames(packet) if track.scrubber.codec == "amr_nb" else (packet,):
                yield _scrubbed(part, track)
    if (
        video.is_mp4
        and video.stream in tracks
        and counts[video.stream] < len(source.streams[video.stream].index_entries)
    ):
        raise damaged(CUT_OFF)


def _mux(
    packets: Iterator[av.Packet], output: OutputContainer, tracks: Mapping[int, _OutputStream], written: Written
) -> None:
    """`tracks` is by the copy's streams, of which the first is the picture."""
    strict = output.format.name not in ("matroska", "webm")
    for packet in packets:
        if not packet.size:
            continue
        track, dts = tracks[packet.stream_index], packet.dts
        if dts is not None:
            if track.last is not None and dts < track.last + strict:  # Phones do write two frames at one time.
                packet.dts = dts = track.last + strict
                packet.pts = None if packet.pts is None else max(packet.pts, dts)
            if track.first is None:
                track.first = dts * packet.time_base
            track.last = dts
        if packet.stream_index == 0:
            written.frames += 1
            if dts is not None and track.first is not None:
                written.seconds = float((dts + (packet.duration or 0)) * packet.time_base - track.first)
                check_seconds(written.seconds)
        output.mux_one(packet)


def _options(video: VideoFile) -> dict[str, str]:
    options = {"fflags": "+bitexact", "strict": "unofficial"}  # No encoder's name; Dolby Vision and 360° stay.
    return options | ({"brand": "M4V "} if video.format == "m4v" else {})


def _decode_time(packet: av.Packet) -> float:
    return float((packet.dts or 0) * packet.time_base)


def write(
    video: VideoFile,
    target: Path,
    credit: Mapping[str, str],
    tick: Tick,
    *,
    sound: bool,
    picture: Picture | None = None,
) -> Written:
    """Without a `picture` the video's own is copied."""
    written, edits = Written(), read_edits(video.path) if video.is_mp4 else None
    options = _options(video) | ({"movie_timescale": "90000"} if video.is_mp4 else {})
    with (
        refusing_damage(),
        video.open(**({"ignore_editlist": "1"} if edits else {})) as source,
        av.open(
            str(target.absolute()), "w", _MUXERS.get(video.format, video.format), container_options=options
        ) as output,
    ):
        output.metadata.update(credit)
        new = picture.add_to(output) if picture else None
        copies = _add_copies(video, source, output, written, picture is None, sound)
        lists: dict[int, list[EditListEntry]] = {}
        for index, places in (_played_samples(video, written, picture is None) if edits else {}).items():
            if index in copies:
                copies[index].needed = places
        for index, track in copies.items():
            lists[track.stream.index] = (edits or {}).get(source.streams[index].id, [])
        tracks = {track.stream.index: track for track in copies.values()}
        packets = _copied_packets(video, source, copies, (lambda share: None) if picture else tick)
        if picture and new:
            new.codec_context.open()
            tracks[0] = _OutputStream(
                new, Scrubber(new.codec_context.codec.canonical_name, new.codec_context.extradata)
            )
            new.codec_context.extradata = tracks[0].scrubber.header
            packets = heapq.merge(
                (_scrubbed(packet, tracks[0]) for packet in picture.packets()), packets, key=_decode_time
            )
        _mux(packets, output, tracks, written)
    if written.frames <= 0:
        raise damaged()
    if any(lists.values()):
        write_edits(target, lists, {index: track.first for index, track in tracks.items() if track.first is not None})
    written.user_data = any(track.scrubber.found for track in copies.values())
    return written
