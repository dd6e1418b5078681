"""Reading the small, versioned JSON files of the home."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from photoveil_daemon.errors import DaemonError

Model = TypeVar("Model", bound=BaseModel)


class Damaged(DaemonError):
    def __init__(self, path: Path, cause: str, advice: str) -> None:
        super().__init__("bad_store", f"{path} is damaged: {cause}. {advice}")


def read_stored(path: Path, model: type[Model], advice: str) -> Model | None:
    """None if there is no such file. `advice` says what its damage costs, and what to do."""
    try:
        values = json.loads(path.read_bytes())
        version = values.get("version") if isinstance(values, dict) else None
        if isinstance(version, int) and version > model.model_fields["version"].default:
            raise DaemonError("bad_store", f"{path} was written by a newer Photoveil. Update this one.")
        return model.model_validate(values)
    except FileNotFoundError:
        return None
    except ValidationError as error:
        first = error.errors()[0]  # without its value, which may be a token
        raise Damaged(path, f"{'.'.join(map(str, first['loc'])) or 'it'} is wrong ({first['msg']})", advice) from None
    except json.JSONDecodeError as error:
        raise Damaged(path, f"line {error.lineno} is not JSON", advice) from None
    except UnicodeDecodeError:
        raise Damaged(path, "it is not UTF-8 text", advice) from None
