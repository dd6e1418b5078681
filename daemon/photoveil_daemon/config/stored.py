"""Reading the small, versioned JSON files of the home."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from photoveil_daemon.errors import DaemonError

Model = TypeVar("Model", bound=BaseModel)


class Damaged(DaemonError):
    def __init__(self, path: Path, advice: str) -> None:
        super().__init__("bad_store", f"{path} is damaged. {advice}")


def read_stored(path: Path, model: type[Model], advice: str) -> Model | None:
    """None if there is no such file. `advice` says what its damage costs, and what to do."""
    try:
        values = json.loads(path.read_bytes())
        if values.get("version", 1) > model.model_fields["version"].default:
            raise DaemonError("bad_store", f"{path} was written by a newer Photoveil. Update this one.")
        return model.model_validate(values)
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, AttributeError):
        raise Damaged(path, advice) from None
