"""The one rule for "is this done already?": `work_left`. And `no_weaker`, for a result that replaces another."""

import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from photoveil.action_table import ACTIONS
from photoveil.options import Choice, Coarseness, Details, FaceAction, Options, Strength, written
from photoveil.report import METHOD_VERSION, FaceReport, Reason, Report
from photoveil_daemon.store.choosable import read_face, write_face
from photoveil_daemon.store.history.outputs import Output
from photoveil_daemon.store.reports import comparable

Part = Literal["file", "faces", "retrieval", "details", "other"]

ANY_REASON: tuple[Reason, ...] = get_args(Reason)
SUBTLE = ("cloak", "anonymize")
"""A second run is measured against the changed face, so it can lead back to the real one."""

_NO_EFFECT = {"device", "split", "preset"}
"""These say where the work is done, or show in the other options."""
_READ_FROM_THE_REPORT = {"faces", "retrieval", "format"}


@dataclass(frozen=True)
class Request:
    """A file to be protected, and how."""

    source: str
    """The file's digest. Its name plays no part."""
    options: Options
    choices: Sequence[Choice] = ()
    accepted: Collection[Reason] = ANY_REASON
    """An output may need a look for these reasons, and still be done."""
    source_format: str | None = None
    """If it is given, `format="same"` asks for an output in this one."""
    exact: bool = False
    """A copy must be what this very request would make today. Otherwise it may be stronger."""
    can_hide: bool = False
    """The models for hiding are there, so a copy that lacked them can be bettered."""


def work_left(output: Output, request: Request) -> set[Part]:
    """The parts of the request that `output` does not answer. It is done if there are none.

    The output is the request's own file, sent again, or was made from that file.
    """
    options, report = request.options, output.report
    if request.exact and request.source != output.digest:
        return set() if _would_be_made_again(output, request) else {"other"}
    parts = _weaker_parts(output, options) | {part_of(each) for each in report.reasons if each not in request.accepted}
    format = request.source_format if options.format == "same" else options.format
    if format not in (None, report.format) and not report.video:
        parts.add("file")
    if request.choices or has_outdated_verdict(report):
        parts.add("faces")
    return parts


def no_weaker(options: Options, than: Output, source: str | None = None) -> Options:
    """`options`, raised so that a result which takes the place of `than` is no weaker.

    If it is made from the same `source`, what was drawn on that one is drawn again.
    """
    then, now, report = than.options, comparable(options), than.report
    stricter: dict[str, Any] = {
        name: tuple(then[name]) if isinstance(then[name], list) else then[name]
        for name, order in _ORDERS.items()
        if order.suffices and order.matters(report) and order.suffices(then[name], now[name])
    }
    if strengths := [face.strength for face in report.faces if face.strength]:
        stricter["strength"] = max(stricter.get("strength", options.strength), *strengths, key=get_args(Strength).index)
    actions, people = [then["faces"], than.inherited_action], options.people
    if than.chosen_by_hand or any(then[name] != now[name] for name in ("people", "face")):
        # It is not known which face gets what.
        actions += [face.asked or face.action for face in report.faces]
        people = tuple(replace(person, action=strongest([person.action, *actions])) for person in people)
    if source and source == than.origin:
        faces, boxes = _drawn_by_hand(report)
        stricter["face"] = tuple(map(read_face, dict.fromkeys([*faces, *map(write_face, options.face)])))
        stricter["box"] = tuple(dict.fromkeys([*stricter.get("box", options.box), *boxes]))
    retrieval = "hide" if than.hidden else options.retrieval
    return replace(options, **stricter, faces=strongest([options.faces, *actions]), people=people, retrieval=retrieval)


def has_outdated_verdict(report: Report) -> bool:
    """Whether an older method, with a lower bar, called a face hidden that can still be seen."""
    doubted = any(face.verdict == "hidden" and face.action != "cover" for face in report.faces)
    return doubted and report.method_version < METHOD_VERSION


def subtle_action(output: Output) -> FaceAction:
    """The strongest change to a face that the same action again could undo, by its own run or by one before it."""
    actions = [face.action for face in _treated(output.report) if face.action in SUBTLE]
    return strongest([*actions, output.inherited_action])


def part_of(reason: Reason) -> Part:
    return _PART_OF_REASON.get(reason, "faces")


def outranks(action: FaceAction, other: FaceAction) -> bool:
    return ACTIONS[action].rank > ACTIONS[other].rank


def strongest(actions: Iterable[FaceAction]) -> FaceAction:
    return max(actions, key=lambda action: ACTIONS[action].rank)


def _would_be_made_again(output: Output, request: Request) -> bool:
    now, report = comparable(request.options), output.report
    return (
        report.method_version >= METHOD_VERSION
        and not (output.chosen_by_hand or request.choices)
        and not (request.can_hide and "retrieval_unavailable" in report.reasons)
        and all(output.options[name] == now[name] for name in now.keys() - _NO_EFFECT)
    )


def _weaker_parts(output: Output, options: Options) -> set[Part]:
    now, report = comparable(options), output.report
    parts: set[Part] = set()
    for name in now.keys() - _READ_FROM_THE_REPORT - _NO_EFFECT - {"seed"}:
        order = _ORDERS.get(name, _Order("other"))
        if order.matters(report) and not (order.suffices or operator.eq)(output.options[name], now[name]):
            parts.add(order.part)
    if not _actions_suffice(output, options):
        parts.add("faces")
    if not output.hidden and "retrieval_unavailable" not in report.reasons:
        parts.add("retrieval")
    spared = report.ignored or any(detail.verdict == "kept" for detail in report.details)
    if options.details == "cover" and output.chosen_by_hand and spared:
        parts.add("details")
    if options.retrieval == "keep" or report.video:
        parts.discard("retrieval")
    if options.faces == "keep" and not options.people and not options.face:
        parts.discard("faces")
    return parts


def _actions_suffice(output: Output, options: Options) -> bool:
    report = output.report
    if not report.faces_searched:
        return "faces_bare" in report.reasons and not options.paints_video()  # no more can be done
    # The same request would treat each face the same way again, the enrolled ones too.
    if output.options["faces"] == options.faces and not output.chosen_by_hand and not output.made_over:
        return True
    needed = strongest([options.faces, *(person.action for person in options.people if output.chosen_by_hand)])
    counted = [face for face in report.faces if face.verdict != "negligible" and not face.passed_over]
    return not any(outranks(needed, face.action) for face in counted)


def _drawn_by_hand(report: Report) -> tuple[list[str], list[str]]:
    """The faces and the boxes that no detector would find again, as options."""
    faces = [face for face in report.faces if face.added and not face.frame and face.verdict != "kept"]
    boxes = [written(detail.box) for detail in report.details if detail.kind == "box" and not detail.frame]
    return [written(face.box, face.asked or face.action) for face in faces], boxes


def _treated(report: Report) -> list[FaceReport]:
    return [face for face in report.faces if face.verdict not in ("kept", "negligible")]


@dataclass(frozen=True)
class _Order:
    """How two values of one option compare."""

    part: Part
    matters: Callable[[Report], bool] = lambda _: True
    suffices: Callable[[Any, Any], bool] | None = None
    """Whether the earlier value is at least as strict as the present one. Without this, they must be equal."""


def _for(*actions: FaceAction) -> Callable[[Report], bool]:
    return lambda report: any(face.action in actions or face.asked in actions for face in report.faces)


def _a_face_failed(report: Report) -> bool:
    return any(face.verdict != "hidden" or face.asked not in (None, face.action) for face in _treated(report))


def _rising(*values: str) -> Callable[[str, str], bool]:
    return lambda then, now: values.index(then) >= values.index(now)


_ORDERS = {
    "keep_credit": _Order("file", suffices=operator.le),
    "sound": _Order(
        "file", lambda report: bool(report.video and report.video.sound == "kept"), _rising("keep", "drop")
    ),
    "index": _Order("retrieval"),
    "models": _Order("faces"),
    "people": _Order("faces"),
    "detection": _Order("faces", suffices=_rising("normal", "eager")),
    "face": _Order("faces"),
    "details": _Order("details", lambda report: not report.video, _rising(*get_args(Details))),
    "box": _Order("details", suffices=lambda then, now: set(now) <= set(then)),
    "detail": _Order("details"),
    "pack": _Order("faces", _for(*SUBTLE)),
    "strength": _Order("faces", _for(*SUBTLE), _rising(*get_args(Strength))),
    "fallback": _Order("faces", _a_face_failed, _rising("none", "auto", "soften", "cover")),
    "cover": _Order("faces", _for("cover"), lambda then, now: then in ("solid", now)),
    "coarseness": _Order("faces", _for("cover"), _rising(*get_args(Coarseness))),
    "closeness": _Order("faces", _for("anonymize"), operator.le),
    "epsilon": _Order("faces", _for("anonymize"), operator.le),
    "pinned": _Order("faces", _for("anonymize"), lambda then, now: set(then) <= set(now)),
    "stand_in": _Order("faces", _for("anonymize"), _rising("steady", "new")),
}
"""An option that is not listed is met only by an equal value."""

_PART_OF_REASON: dict[Reason, Part] = {
    "detail_still_readable": "details",
    "retrieval_still_matches": "retrieval",
    "retrieval_unavailable": "retrieval",
}
