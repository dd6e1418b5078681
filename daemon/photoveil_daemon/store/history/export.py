"""The history as CSV or JSON, a piece at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from photoveil_daemon.store.history import Job, scores

_COLUMNS = (
    *("id", "time", "source", "site", "name", "input", "output", "status", "reasons", "hold", "skipped"),
    *("faces", "strength", "retrieval", "format", "models", "faces_found", "faces_hidden", "similarity_before"),
    *("similarity", "retrieval_verdict", "ssim", "psnr", "removed_metadata", "seconds", "summary", "outcome"),
    *("now", "waiting", "path_now"),
)
_NOT_PROTECTED_NOW = ("restored", "unprotected", "changed", "set_aside")


def present_summary(job: Job) -> str:
    """What has become of the photo, before what the job said."""
    now = job["now"]
    return f"{now['message']} The job said: {job['summary']}" if now and now["message"] else str(job["summary"])


def as_json(jobs: Iterable[Job]) -> Iterator[bytes]:
    yield b"["
    for number, job in enumerate(jobs):
        yield (b",\n" if number else b"\n") + json.dumps(job).encode()
    yield b"\n]\n"


def as_csv(jobs: Iterable[Job]) -> Iterator[bytes]:
    """The jobs have `now`. A row is read at a glance, so its status is `protected` only while that holds."""
    yield "\ufeff".encode() + _line(_COLUMNS)  # without the mark, Excel misreads accents
    for job in jobs:
        row = job | scores(job)
        row |= {key: (job["options"] or {}).get(key) for key in ("faces", "strength", "retrieval")}
        row |= {
            "time": datetime.fromtimestamp(job["created"], UTC).astimezone().isoformat(timespec="seconds"),
            "reasons": " ".join(job["reasons"]),
            "models": " ".join(model["name"] for model in job["models"]),
            "faces_found": len(job["faces"]) if job["faces_searched"] else None,
            "faces_hidden": sum(face["verdict"] == "hidden" for face in job["faces"]),
            "retrieval_verdict": job["retrieval"] and job["retrieval"]["verdict"],
            "removed_metadata": ", ".join(job["removed_metadata"]),
            "summary": present_summary(job),
        }
        now = job["now"] or {}
        row |= {"now": now.get("state"), "waiting": now.get("waiting"), "path_now": now.get("path")}
        if row["now"] in _NOT_PROTECTED_NOW and not job["error"]:
            row["status"] = row["outcome"] = row["now"]
        yield _line(row[column] for column in _COLUMNS)


def _line(cells: Iterable[Any]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue().encode(errors="replace")


def _as_text(cell: str) -> str:
    """Stop a spreadsheet from running a name as a formula, also one that splits cells at semicolons or tabs."""
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", cell)
