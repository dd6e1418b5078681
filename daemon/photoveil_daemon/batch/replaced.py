"""What to say when a run's copy takes the place of a better one."""

from photoveil.options import CHOICE_FORMATS, Options
from photoveil.report import Report
from photoveil_daemon.jobs.asked import Output, outranks

WORSE = "This copy took the place of a better one"
_WHATEVER_THE_ACTION = ("retrieval", "detection", "keep_credit", "details", "face", "box")


def warnings_on_replacing(earlier: Output | None, options: Options, report: Report) -> list[str]:
    if earlier is None:
        return []
    no_weaker = vars(earlier.at_least(options, earlier.origin))
    lost = {name: value for name, value in no_weaker.items() if value != getattr(options, name) and name != "people"}
    for name in CHOICE_FORMATS.keys() & lost.keys():  # in whatever order they were given
        if set(lost[name]) <= set(getattr(options, name)):
            del lost[name]
    if earlier.report.faces and all(outranks(options.faces, face.action) for face in earlier.report.faces):
        lost = {name: value for name, value in lost.items() if name in _WHATEVER_THE_ACTION}
    if lost:
        flags = " ".join(_as_flag(name, value) for name, value in lost.items())
        return [f"{WORSE}, which was made with {flags}. To have it back, run this again with that."]
    if earlier.report.status == "protected" and report.status != "protected":
        return [f"{WORSE}, which was fully protected. To have that back, run the earlier command again."]
    return []


def _as_flag(name: str, value: object) -> str:
    flag = name.replace("_", "-")
    if name in CHOICE_FORMATS and isinstance(value, tuple):
        return " ".join(f"--{name} {place}" for place in value)
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{flag}"
    return f"--{flag} {(','.join(value) or 'none') if isinstance(value, tuple) else value}"
