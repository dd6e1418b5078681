"""Takes the engine's place behind the page: it finds what a test says, and does as the request asks, at once."""

from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from photoveil import Options
from photoveil.report import DetailReport, FaceReport, Report, RetrievalReport
from photoveil_daemon.store.reports import describe

_ANSWER_ONLY = ("job", "source", "name")


def _choices(query, field):
    return {tuple(map(int, parts[:4])): parts[4] for parts in (text.split(",") for text in query.get(field, ()))}


class StandIn:
    def __init__(self, visit, file, *, faces=(), doubtful=(), uncloakable=(), details=(), **report):
        """`faces` are boxes, and `details` pairs of a kind and a box."""
        self.file, self.faces, self.doubtful, self.uncloakable = file, faces, doubtful, uncloakable
        self.details, self.report = details, {"format": "png", "retrieval": RetrievalReport(verdict="hidden")} | report
        self.asked = {}
        """The last request's own fields."""
        self.runs = 0
        self.answer = "result"
        """Or `failure`, or `none`."""
        self._jobs = {}
        visit.page.route("**/api/v1/protect?*", self._protect)
        visit.page.route("**/api/v1/jobs/*", self._job)

    def _protect(self, route):
        query = parse_qs(urlsplit(route.request.url).query)
        self.asked = {name: values for name, values in query.items() if name not in _ANSWER_ONLY}
        self.runs += 1
        self._jobs[query["job"][0]] = self.asked
        if self.answer == "failure":
            route.fulfill(status=500, json={"code": "worker_crashed", "message": "The engine stopped."})
        elif self.answer == "result":
            route.fulfill(body=self.file, content_type=f"image/{self.report['format']}")

    def _job(self, route):
        name = urlsplit(route.request.url).path.split("/")[-1]
        query = self._jobs[name]
        named = {name: values[0] for name, values in query.items() if name not in ("face", "detail", "box")}
        options = replace(Options(), **named)
        faces, details = list(self._faces(query, options)), list(self._details(query, options))
        reasons = ("face_still_matches",) if any(face.verdict == "still_matches" for face in faces) else ()
        report = Report(
            reasons=reasons,
            faces=tuple(faces),
            details=tuple(details),
            faces_searched=True,
            **self.report,
        )
        route.fulfill(json={"id": name, "state": "done", "options": describe(options), **report.to_dict()})

    def _faces(self, query, options):
        chosen, found = _choices(query, "face"), [*self.faces, *self.doubtful]
        for box in dict.fromkeys([*found, *chosen]):
            doubtful = box in self.doubtful and box not in chosen
            action = chosen.get(box, "keep" if doubtful else options.faces)
            fails = action == "cloak" and box in self.uncloakable
            verdict = "still_matches" if fails else "kept" if action == "keep" else "hidden"
            marks = {"doubtful": doubtful, "chosen": box if box in chosen else None, "added": box not in found}
            marks["method"] = "warped" if action == "anonymize" else None
            if action != "ignore":
                yield FaceReport(box=box, asked=action, action="keep" if fails else action, verdict=verdict, **marks)

    def _details(self, query, options):
        chosen = _choices(query, "detail")
        verdicts = {"cover": "hidden", "warn": "visible", "keep": "kept"}
        for kind, box in self.details if options.details != "keep" else ():
            if verdict := verdicts.get(chosen.get(box, options.details)):
                yield DetailReport(kind=kind, box=box, verdict=verdict)
        for text in query.get("box", ()):
            yield DetailReport(kind="box", box=tuple(map(int, text.split(","))), verdict="hidden")
