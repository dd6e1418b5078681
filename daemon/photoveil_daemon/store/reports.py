"""Reports and options as the daemon makes and stores them."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from photoveil.options import Options, Person
from photoveil.report import Report
from photoveil_daemon.errors import explain
from photoveil_daemon.files.replace import digest
from photoveil_daemon.store.choosable import write_face


def failure(error: BaseException) -> Report:
    return Report(error=explain(error))


def report_from(fields: Mapping[str, Any]) -> Report:
    """The report inside a job, or the reverse of `Report.to_dict`."""
    return _adapter().validate_python(fields)


@cache
def _adapter() -> TypeAdapter[Report]:
    return TypeAdapter(Report)


def describe(options: Options) -> dict[str, Any]:
    """The options as JSON. Of enrolled people it holds the name and the action: no embedding and no crop."""
    folders = {name: str(path) for name in ("models", "pack", "index") if (path := getattr(options, name))}
    people = {person.name: person.action for person in options.people}
    faces = tuple(map(write_face, options.face))
    return vars(options) | folders | {"face": faces, "people": people, "split": options.split is not None}


def comparable(options: Options) -> dict[str, Any]:
    """The options as they are stored with an output. People, models and the index are reduced to digests."""
    digests = {name: _digest_of(_listing(getattr(options, name))) for name in ("models", "pack", "index")}
    return json.loads(json.dumps(describe(options) | digests | {"people": people_digest(options.people)}))


def people_digest(people: Iterable[Person]) -> str:
    """Only a new action or a new photo changes it. What a later recogniser learns from the crops is not stored."""
    return _digest_of(
        sorted((each.action, sorted(each.embeddings.items()), *map(digest, each.crops)) for each in people)
    )


def _digest_of(value: object) -> str:
    return digest(json.dumps(value).encode())


def _listing(place: Path | str | None) -> list[tuple[str, int]] | None:
    """Tells one set of models from another, wherever it is kept, without reading it."""
    if place is None:
        return None
    files = [Path(place), *Path(place).glob("*")]
    return sorted((file.name, file.stat().st_size) for file in files if file.is_file())
