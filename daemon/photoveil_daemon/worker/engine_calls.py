"""What the worker is asked to do. Only there do these functions import the engine."""

import gc
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from photoveil.errors import PhotoveilError
from photoveil.options import Box, Choice, Options, Person
from photoveil.report import ModelReport, Report, Result, VideoResult
from photoveil.report.parts import Sighting
from photoveil_daemon.errors import DaemonError, explain
from photoveil_daemon.files.replace import OnDisk, digest, read_file, stamp_at
from photoveil_daemon.files.walk import check_readable
from photoveil_daemon.store.home import Home
from photoveil_daemon.worker.worker_process import exchange, progress

if TYPE_CHECKING:
    from photoveil.media.image import Header
    from photoveil.media.image.fingerprints import Kinship

MOST_OTHER_PHOTOS = 200
"""In one check, so that it ends before the worker is taken for hung."""
_LEAST_BYTES_A_PIXEL = 10
"""The decoded photo, its changed copy and the copy that is verified. Jobs that need less than is free are tried."""
_AMPLE_BYTES_A_PIXEL = 25
_CLEANED_BY_COPYING = ("jpeg", "png", "webp", "gif")


def protect(data: bytes, options: Options, choices: Sequence[Choice] = (), *signatures: bytes) -> Result:
    from photoveil import Protector

    _admit(data)
    return Protector(options).protect(data, choices=choices, signatures=signatures, progress=progress.get())


def admit_video(source: Path) -> None:
    """Refuse from its header what is past a limit, or cut off."""
    from photoveil.media.video import reading

    reading.inspect(source)


def protect_video(
    source: Path, target: Path, options: Options, choices: Sequence[Choice]
) -> tuple[OnDisk, VideoResult]:
    from photoveil import Protector

    report = progress.get()
    result = Protector(options).protect_video(source, target, choices=choices, progress=report)
    return OnDisk.of(target, lambda: report("checking", 1.0)), result


def work_side_by_side(options: Options, lanes: int) -> None:
    """Runs the calls that it is sent, up to `lanes` at once, so that they fill the cores and share a GPU's batches.

    Each is answered with its number and a list of its result, which is empty if it has to be tried alone.
    """
    import psutil

    from photoveil import Protector
    from photoveil.media import image as imaging
    from photoveil.runtime.parallel import cores, side_by_side

    with _loading():
        if not options.only_cleans():
            import_module("photoveil.pipeline.photo")
        if options.optimises_faces():
            import_module("torch")
        if lanes > 1:  # or each would load the models for itself. `auto` may need none for hiding.
            Protector(replace(options, retrieval="keep") if options.retrieval == "auto" else options).warm()
    calls, report, lanes = exchange.get(), progress.get(), min(lanes, cores())
    most_pixels = psutil.virtual_memory().available / lanes / _AMPLE_BYTES_A_PIXEL

    def attempt(number: int, function: Callable[..., Any], args: Sequence[Any]) -> tuple[int, list[Any]]:
        with suppress(Exception):  # It comes again when the call is made alone, and is explained then.
            if not isinstance(args[0], bytes) or imaging.inspect(args[0]).pixels < most_pixels:
                return number, [function(*args)]
        return number, []

    def lane(*_: object) -> None:
        progress.set(report)
        for call in iter(calls.receive, None):
            calls.answer(attempt(*call))

    side_by_side(lane, range(lanes), lambda _: None)


def look_up(data: bytes) -> tuple[str | None, tuple[int, ...]]:
    """The digest that the file has without its metadata, and the keys of the fingerprints that may fit its picture."""
    from photoveil.media import image as imaging
    from photoveil.media.image import fingerprints
    from photoveil.runtime.parallel import both

    copied = _admit(data).format in _CLEANED_BY_COPYING
    return both(
        lambda: digest(imaging.clean(data, "same", keep_credit=False).data) if copied else None,
        lambda: fingerprints.lookup_keys(data),
    )


def compare(data: bytes, stored: Sequence[bytes]) -> "list[Kinship]":
    from photoveil.media.image import fingerprints

    return fingerprints.compare(data, stored)


def fingerprint(original: bytes, result: Result) -> tuple[bytes, tuple[int, ...], bytes | None] | None:
    """Its data, keys and traces: plain values, so that the caller need not import the decoders to read them."""
    from photoveil.media.image import fingerprints

    if not (made := fingerprints.make(original, result.data, result.report)):
        return None
    return made.data, made.keys, fingerprints.traces_in(made.data, result.report, signed=bool(result.signature))


def signatures_for(home: Home, embeddings: Sequence[bytes], patches: Sequence[bytes]) -> list[bytes]:
    """The parts of the stored signatures and traces that know any of a `Result`'s faces."""
    from photoveil.find.signatures import narrowed
    from photoveil.media.image.fingerprints import traces
    from photoveil.runtime.parallel import all_of
    from photoveil_daemon.store.history.outputs import stored

    with stored(home, "signatures") as signatures:
        signature = narrowed(signatures, embeddings)
    with stored(home, "traces") as rows:
        searched = list(rows) if patches else []
    found = all_of([partial(traces.find, searched, patch) for patch in patches]) if searched else []
    return list(filter(None, [signature, *(each.trace for each in found if each and each.changed)]))


def heeds(data: bytes, options: Options, choices: Sequence[Choice], signatures: Sequence[bytes]) -> bool:
    from photoveil.pipeline import photo

    return photo.heeds(data, options, choices, signatures)


def check_count_of_others(count: int) -> None:
    if count > MOST_OTHER_PHOTOS:
        raise DaemonError("too_large", f"A copy is compared with at most {MOST_OTHER_PHOTOS} other photos at a time.")


def check(
    original: bytes, protected: bytes, options: Options, others: Sequence[tuple[str, bytes | Path]] = ()
) -> Report:
    """Each of the `others` comes with the name by which a refusal tells of it."""
    from photoveil import Protector
    from photoveil.media.image import decode

    for data in original, protected:
        _admit(data)
    for name, photo in others:
        try:
            if isinstance(photo, Path):
                check_readable(photo)
            _admit(data := photo.read_bytes() if isinstance(photo, Path) else photo)
            decode(data)
        except PhotoveilError as error:
            raise PhotoveilError(error.code, f"{name}: {error}") from None
    return Protector(options).check(original, protected, against=[photo for _, photo in others])


def survey(data: bytes, options: Options) -> tuple[list[dict[str, Any]], bytes]:
    """Plain values, so that the caller need not import the engine to read them."""
    from photoveil.find import survey
    from photoveil.runtime.device import on_device

    _admit(data)
    finds, picture = on_device(options.device, lambda device: survey.survey(data, replace(options, device=device)))
    return [asdict(find) for find in finds], picture


def enroll(name: str, data: bytes, options: Options) -> Person:
    from photoveil import Protector

    _admit(data)
    return Protector(options).enroll(name, [data])


def enroll_at(name: str, photos: Sequence[Path], boxes: Sequence[Box], options: Options) -> Person:
    from photoveil.find import people

    return people.enroll(name, [path.read_bytes() for path in photos], "cloak", replace(options, device="cpu"), boxes)


def sightings(photo: Path, options: Options) -> list[Sighting]:
    from photoveil.find.sightings import sightings

    _admit(data := photo.read_bytes())
    return sightings(data, replace(options, device="cpu"))


def group(
    embeddings: Sequence[bytes], photos: Sequence[int], settled: Sequence[list[int]]
) -> tuple[list[list[int]], list[list[int]]]:
    """The groups, and each face's look-alikes."""
    import numpy as np

    from photoveil.find.grouping import group_faces

    grouping = group_faces(np.stack([np.frombuffer(each, np.float32) for each in embeddings]), photos, settled)
    return grouping.groups, grouping.look_alikes


def without_crops(options: Options) -> Options:
    """For another machine. Each recogniser learns the enrolled people here, so that only embeddings travel."""
    from photoveil.find.people import embeddings_of
    from photoveil.runtime.model_set import load_models

    recognisers = load_models(replace(options, device="cpu"), cloaks=True).everyone

    def learnt(person: Person) -> Person:
        embeddings = {name: tuple(mean.tolist()) for name, mean in embeddings_of(person, recognisers).items()}
        return replace(person, embeddings={**person.embeddings, **embeddings}, crops=())

    return replace(options, people=tuple(map(learnt, options.people)))


def build_index(paths: Sequence[Path]) -> tuple[bytes, dict[Path, str]]:
    """An index of these photos, or of an even sample of them, and why some were left out."""
    from photoveil.media import image as imaging
    from photoveil.protections.hiding import index

    report = progress.get()
    sample, skipped = paths[:: max(1, math.ceil(len(paths) / index.MOST_PHOTOS))], {}

    def read() -> Iterator[Any]:
        for done, path in enumerate(sample):
            report("reading photos", done / len(sample))
            try:
                check_readable(path)
                _admit(data := read_file(path, stamp_at(path)))
                yield imaging.shrink(imaging.decode(data).frames[0])
            except (PhotoveilError, DaemonError, OSError) as error:
                skipped[path] = explain(error)["message"]

    return index.build_index(read()), skipped


def preview(data: bytes | Path, size: int) -> tuple[bytes, int, int]:
    """A JPEG of a photo, or of the video at a path, and the full upright width and height."""
    from photoveil.media import image as imaging

    if isinstance(data, Path):
        from photoveil.media.video import reading

        video = reading.inspect(data)
        return reading.poster(data, size), video.width, video.height
    header = _admit(data)
    return imaging.preview(data, size), header.width, header.height


def warm(options: Options) -> tuple[str, tuple[ModelReport, ...]]:
    """Load the models that these options need, and say which they are and where they run."""
    from photoveil import Protector

    protector = Protector(options)
    with _loading():
        models = protector.warm()
    return protector.device, models


@contextmanager
def _loading() -> Iterator[None]:
    """Imports make many objects that stay. Looking for garbage among them would add a seventh to their time."""
    modules = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:  # Only then, as it keeps for good whatever garbage there is.
            gc.freeze()
        gc.enable()


def _admit(data: bytes) -> "Header":
    """Refuse from the header what would only end with the system killing some program."""
    import psutil

    from photoveil.media import image as imaging

    header = imaging.inspect(data)
    needed = header.pixels * _LEAST_BYTES_A_PIXEL
    free = psutil.virtual_memory().available
    if needed > free and needed > free + psutil.swap_memory().free:
        raise PhotoveilError(
            "out_of_memory",
            f"This photo needs at least {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. "
            "Close some programs and try again.",
        )
    return header
