"""Reports as the daemon makes and stores them."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from photoveil.options import Options
from photoveil.report import Report
from photoveil_daemon.errors import explain


def failure(error: BaseException) -> Report:
    return Report(error=explain(error))


def report_from(fields: Mapping[str, Any]) -> Report:
    """The report inside a job, or the reverse of `Report.to_dict`."""
    return _adapter().validate_python(fields)


@cache
def _adapter() -> TypeAdapter[Report]:
    return TypeAdapter(Report)


def describe(options: Options) -> dict[str, Any]:
    """The options as JSON. Of enrolled people it holds the name and the action, and never an embedding."""
    folders = {name: str(path) for name in ("models", "pack", "index") if (path := getattr(options, name))}
    people = {person.name: person.action for person in options.people}
    return vars(options) | folders | {"people": people, "split": options.split is not None}
