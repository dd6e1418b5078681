"""Never twice: our own outputs, known by their hash, with what was verified on them."""

import hashlib
import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, get_args

from photoveil.options import FaceChoice, Options, Strength
from photoveil.report import Reason, Report
from photoveil_daemon.database import Database
from photoveil_daemon.jobs.reports import describe, report_from


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Outputs:
    """Holds no names, paths or times, and outlives the history: forgetting would protect a folder's photos again."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def remember(self, digest: str, options: Options, report: Report, choices: Sequence[FaceChoice] = ()) -> None:
        asked = _asked(options) | {"chosen_by_hand": bool(choices)}
        with self._database.transaction() as sql:
            row = (digest, json.dumps(asked), json.dumps(report.to_dict()))
            sql.execute("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?)", row)

    def made(self, digest: str) -> bool:
        return self._find(digest) is not None

    def recall(self, digest: str, options: Options, accepted: Collection[Reason] = ()) -> Report | None:
        """The report on these bytes, if we made them and what was verified then meets `options`."""
        row = self._find(digest)
        if row is None:
            return None
        then, report, now = json.loads(row["asked"]), report_from(json.loads(row["report"])), _asked(options)
        met = (
            set(report.reasons) <= set(accepted)
            and now["format"] in ("same", report.format)
            and (now["keep_credit"] or not then["keep_credit"])
            and (now["retrieval"] == "keep" or (_search_judged(report) and then["index"] == now["index"]))
            and ((now["faces"] == "keep" and not options.people) or _faces_met(then, report, now))
        )
        return report if met else None

    def _find(self, digest: str) -> Any:
        with self._database.transaction() as sql:
            return sql.execute("SELECT asked, report FROM outputs WHERE digest = ?", (digest,)).fetchone()


def _asked(options: Options) -> dict[str, Any]:
    people = sorted((person.action, sorted(person.embeddings.items())) for person in options.people)
    inputs = {"people": people} | {name: _listing(getattr(options, name)) for name in ("models", "pack", "index")}
    return describe(options) | {name: digest(json.dumps(value).encode()) for name, value in inputs.items()}


def _listing(place: Path | str | None) -> list[tuple[str, int]] | None:
    """Tells one set of models from another, wherever it is kept, without reading it."""
    if place is None:
        return None
    files = [Path(place), *Path(place).glob("*")]
    return sorted((file.name, file.stat().st_size) for file in files if file.is_file())


def _search_judged(report: Report) -> bool:
    """Hidden, or found wanting for a reason that the user can accept."""
    hidden = report.retrieval is not None and report.retrieval.verdict == "hidden"
    return hidden or any(reason.startswith("retrieval") for reason in report.reasons)


def _faces_met(then: dict[str, Any], report: Report, now: dict[str, Any]) -> bool:
    same_search = then["models"] == now["models"] and then["detection"] in ("eager", now["detection"])
    if not report.faces_searched or not same_search or then["people"] != now["people"]:
        return False
    strengths = get_args(Strength)
    strong_enough = then["pack"] == now["pack"] and strengths.index(then["strength"]) >= strengths.index(
        now["strength"]
    )
    # The same request would treat each face the same way again, the enrolled ones too.
    same_actions = then["faces"] == now["faces"] and not then["chosen_by_hand"]
    met = {
        "cover": then["cover"] in ("solid", now["cover"]),
        "anonymize": (same_actions or now["faces"] in ("cloak", "anonymize"))
        and strong_enough
        and _as_private(then, now),
        "cloak": (same_actions or now["faces"] == "cloak") and strong_enough,
        "keep": same_actions,
    }
    return all(met.get(face.action, False) for face in report.faces)


def _as_private(then: dict[str, Any], now: dict[str, Any]) -> bool:
    """Whether a face was replaced under limits as strict as today's. A record from before these options has none."""
    return (
        "pinned" in then
        and then["closeness"] <= now["closeness"]
        and then["epsilon"] <= now["epsilon"]
        and set(then["pinned"]) <= set(now["pinned"])
    )
