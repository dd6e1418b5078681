"""Is this already done? What an output was asked for and verified for, held against what is asked now."""

import json
import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

from photoveil.action_table import ACTIONS
from photoveil.options import Choice, Coarseness, Details, FaceAction, Options, Strength, written
from photoveil.report import FaceReport, Reason, Report
from photoveil_daemon.files.replace import digest
from photoveil_daemon.jobs.reports import describe

Asked = dict[str, Any]
"""Options as they are stored with an output. One that a record lacks, being newer than it, counts as its default."""
Part = Literal["file", "faces", "retrieval", "details", "other"]
ANY_REASON: tuple[Reason, ...] = get_args(Reason)

SUBTLE = ("cloak", "anonymize")
"""A second run is measured against the changed face, so it can lead back to the real one."""


@dataclass(frozen=True)
class _Rule:
    part: Part
    matters: Callable[[Report], bool] = lambda _: True
    suffices: Callable[[Any, Any], bool] | None = None
    """Whether the earlier value is at least as strict as the present one. Without an order, they must be equal."""


def _for(*actions: FaceAction) -> Callable[[Report], bool]:
    return lambda report: any(face.action in actions or face.asked in actions for face in report.faces)


def _a_face_failed(report: Report) -> bool:
    return any(face.verdict != "hidden" or face.asked not in (None, face.action) for face in _treated(report))


def _a_detail_is_kept(report: Report) -> bool:
    return any(detail.verdict == "kept" for detail in report.details)


def _drawn_on(report: Report) -> tuple[list[str], list[str]]:
    """The faces and the boxes that no search would find again, as options."""
    faces = [face for face in report.faces if face.added and not face.frame and face.verdict != "kept"]
    boxes = [written(detail.box) for detail in report.details if detail.kind == "box" and not detail.frame]
    return [written(face.box, face.asked or face.action) for face in faces], boxes


def _treated(report: Report) -> list[FaceReport]:
    return [face for face in report.faces if face.verdict not in ("kept", "negligible")]


def _rising(*values: str) -> Callable[[str, str], bool]:
    return lambda then, now: values.index(then) >= values.index(now)


_RULES = {
    "keep_credit": _Rule("file", suffices=operator.le),
    "sound": _Rule("file", lambda report: bool(report.video and report.video.sound == "kept"), _rising("keep", "drop")),
    "index": _Rule("retrieval"),
    "models": _Rule("faces"),
    "people": _Rule("faces"),
    "detection": _Rule("faces", suffices=_rising("normal", "eager")),
    "face": _Rule("faces"),
    "details": _Rule("details", lambda report: not report.video, _rising(*get_args(Details))),
    "box": _Rule("details", suffices=lambda then, now: set(now) <= set(then)),
    "detail": _Rule("details"),
    "pack": _Rule("faces", _for(*SUBTLE)),
    "strength": _Rule("faces", _for(*SUBTLE), _rising(*get_args(Strength))),
    "fallback": _Rule("faces", _a_face_failed, _rising("none", "auto", "soften", "cover")),
    "cover": _Rule("faces", _for("cover"), lambda then, now: then in ("solid", now)),
    "coarseness": _Rule("faces", _for("cover"), _rising(*get_args(Coarseness))),
    "closeness": _Rule("faces", _for("anonymize"), operator.le),
    "epsilon": _Rule("faces", _for("anonymize"), operator.le),
    "pinned": _Rule("faces", _for("anonymize"), lambda then, now: set(then) <= set(now)),
    "stand_in": _Rule("faces", _for("anonymize"), _rising("steady", "new")),
}
"""An option that is neither here nor below is met only by an equal value."""
_JUDGED_BY_THE_REPORT = ("faces", "retrieval", "format")
_ANYWHERE = ("device", "split")
_ANY_VALUE = (*_ANYWHERE, "seed")


@dataclass(frozen=True)
class Output:
    """A file that Photoveil made."""

    digest: str
    asked: Asked
    report: Report
    origin: str | None = None
    """The digest of what it was made from. The first release did not store it."""

    @property
    def subtle_action(self) -> FaceAction:
        """The strongest change to a face that the same action again could undo, by this run or by one before it."""
        actions = [face.action for face in _treated(self.report) if face.action in SUBTLE]
        return strongest([*actions, self._made_over.get("faces", "keep")])

    @property
    def hidden(self) -> bool:
        """Whether it holds a change against image search, by this run or by one before it."""
        verdict = self.report.retrieval and self.report.retrieval.verdict
        return verdict in ("hidden", "still_matches") or self._made_over.get("hidden", False)

    def unmet(self, options: Options, accepted: Collection[Reason] = ()) -> set[Part]:
        """The parts of `options` that it does not meet. It may exceed them."""
        now, report = asked_of(options), self.report
        parts: set[Part] = set()
        for name in now.keys() - {*_JUDGED_BY_THE_REPORT, *_ANY_VALUE}:
            rule = _RULES.get(name, _Rule("other"))
            if rule.matters(report) and not (rule.suffices or operator.eq)(self._then(name), now[name]):
                parts.add(rule.part)
        if options.format not in ("same", report.format) and not report.video:
            parts.add("file")
        if not self._actions_suffice(options):
            parts.add("faces")
        if not self.hidden and "retrieval_unavailable" not in report.reasons:
            parts.add("retrieval")
        if options.details == "cover" and self._by_hand and (report.ignored or _a_detail_is_kept(report)):
            parts.add("details")
        if options.retrieval == "keep" or report.video:
            parts.discard("retrieval")
        if options.faces == "keep" and not options.people and not options.face:
            parts.discard("faces")
        return parts | {part_of(reason) for reason in report.reasons if reason not in accepted}

    def answers(self, options: Options, source: str) -> bool:
        """Whether protecting `source` would do the very same again. Our own output, sent again, is only passed on."""
        if self.origin not in (None, source):
            return not self.unmet(options, ANY_REASON)
        now = asked_of(options)
        return not self._by_hand and all(self._then(name) == now[name] for name in now.keys() - {*_ANYWHERE})

    def at_least(self, options: Options, source: str | None = None) -> Options:
        """`options`, raised so that a result which takes this one's place is no weaker.

        If it is made from the same `source`, what was drawn on this one is drawn again.
        """
        now = asked_of(options)
        stricter: dict[str, Any] = {
            name: tuple(then) if isinstance(then := self._then(name), list) else then
            for name, rule in _RULES.items()
            if rule.suffices and rule.matters(self.report) and rule.suffices(self._then(name), now[name])
        }
        actions, people = [self._then("faces"), self._made_over.get("faces", "keep")], options.people
        if self._by_hand or any(self._then(name) != now[name] for name in ("people", "face")):
            # It is not known which face gets what.
            actions += [face.asked or face.action for face in self.report.faces]
            people = tuple(replace(person, action=strongest([person.action, *actions])) for person in people)
        if source and source == self.origin:
            faces, boxes = _drawn_on(self.report)
            stricter["face"] = tuple(dict.fromkeys([*faces, *options.face]))
            stricter["box"] = tuple(dict.fromkeys([*stricter.get("box", options.box), *boxes]))
        retrieval = "hide" if self.hidden else options.retrieval
        return replace(
            options, **stricter, faces=strongest([options.faces, *actions]), people=people, retrieval=retrieval
        )

    @property
    def _by_hand(self) -> bool:
        return bool(self.asked.get("chosen_by_hand"))

    @property
    def _made_over(self) -> dict[str, Any]:
        return self.asked.get("made_over", {})

    def _then(self, name: str) -> Any:
        return self.asked.get(name, _defaults()[name])

    def _actions_suffice(self, options: Options) -> bool:
        if not self.report.faces_searched:
            return "faces_bare" in self.report.reasons and not options.paints_video()  # no more can be done
        # The same request would treat each face the same way again, the enrolled ones too.
        if self._then("faces") == options.faces and not self._by_hand and not self._made_over:
            return True
        needed = strongest([options.faces, *(person.action for person in options.people if self._by_hand)])
        counted = [face for face in self.report.faces if face.verdict != "negligible" and not face.passed_over]
        return not any(outranks(needed, face.action) for face in counted)


def asked_of(options: Options) -> Asked:
    people = sorted((person.action, sorted(person.embeddings.items())) for person in options.people)
    inputs = {"people": people} | {name: _listing(getattr(options, name)) for name in ("models", "pack", "index")}
    digests = {name: digest(json.dumps(value).encode()) for name, value in inputs.items()}
    return json.loads(json.dumps(describe(options) | digests))


def record_of(options: Options, choices: Sequence[Choice] = (), over: Output | None = None) -> Asked:
    """What is stored with a new output. `over` is the earlier one whose picture it was made from."""
    earlier = {"made_over": {"faces": over.subtle_action, "hidden": over.hidden}} if over else {}
    return asked_of(options) | {"chosen_by_hand": bool(choices)} | earlier


def part_of(reason: Reason) -> Part:
    if reason == "detail_still_readable":
        return "details"
    return "retrieval" if reason.startswith("retrieval") else "faces"


def outranks(action: FaceAction, other: FaceAction) -> bool:
    return ACTIONS[action].rank > ACTIONS[other].rank


def strongest(actions: Iterable[FaceAction]) -> FaceAction:
    return max(actions, key=lambda action: ACTIONS[action].rank)


@cache
def _defaults() -> Asked:
    return asked_of(Options())


def _listing(place: Path | str | None) -> list[tuple[str, int]] | None:
    """Tells one set of models from another, wherever it is kept, without reading it."""
    if place is None:
        return None
    files = [Path(place), *Path(place).glob("*")]
    return sorted((file.name, file.stat().st_size) for file in files if file.is_file())
