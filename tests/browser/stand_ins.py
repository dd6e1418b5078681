"""Answers that the engine cannot be made to give on demand."""

from dataclasses import asdict, replace

from photoveil.action_table import ACTIONS
from photoveil.report import FaceReport, Report

FAILED = FaceReport(
    box=(10, 20, 40, 44),
    asked="cloak",
    action="cloak",
    strength="balanced",
    verdict="still_matches",
    chance=0.8,
    person="Zoë",
)
SOFTENED = FaceReport(box=(100, 30, 20, 22), asked="cloak", action="soften", verdict="hidden", chance=0.05)
REMEDIES = ["Stronger cloak", "Replace the face", "Soften the face", "Cover the face"]
NEW_ACTION = asdict(ACTIONS["cover"]) | {"name": "sticker", "rank": 99, "label": "Sticker", "done": "stickered"}


def with_a_failed_cloak(job, **changes):
    """A finished job without faces gets two: one whose cloak fell short, and one that the fallback softened."""
    if job["state"] != "done" or job["faces"]:
        return job
    faces = (replace(FAILED, **changes), SOFTENED)
    report = Report(reasons=("face_still_matches",), faces=faces, format=job["format"])
    return job | report.to_dict() | {"hold": "partial", "options": job["options"] | {"faces": "cloak"}}


def with_a_new_action(table):
    return {"actions": [*table["actions"], NEW_ACTION]}
