"""Why a setting, a flag or a query's field was refused, in the user's words."""

import json

from pydantic import ValidationError

FROM_THE_ENGINE = "engine"
"""The type of an error whose message is a whole sentence of the engine's."""

_MOST_CHARACTERS = 80
_CAUSES = {
    "value_error": "{error}",
    "literal_error": "choose {expected}",
    "greater_than": "it must be more than {gt}",
    "greater_than_equal": "it must be at least {ge}",
    "less_than": "it must be less than {lt}",
    "less_than_equal": "it must be at most {le}",
    "string_too_short": "it is too short",
    "string_too_long": "it may have at most {max_length} characters",
    "string_pattern_mismatch": "it is too short, too long, or has characters that are not allowed",
}
_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "string": "text",
    "path": "the full path of a file or folder",
    "datetime": "a date, like 2026-01-31",
    "tuple": "a list",
    "dict": "names with values, in curly brackets",
    "model": "names with values, in curly brackets",
}
"""By the first word of pydantic's type of error."""


def key_of(error: ValidationError) -> str:
    keys = error.errors()[0]["loc"]
    return ".".join(map(str, keys[:-2] if keys[-1:] == ("[key]",) else keys))


def complaint(error: ValidationError, in_a_file: bool = False) -> str:
    """The first thing wrong, in one sentence. It names the key by its whole path only for one who edits a file."""
    first, key = error.errors()[0], key_of(error)
    kind, value = first["type"], first["input"]
    if kind == FROM_THE_ENGINE:
        return first["msg"]
    if kind == "extra_forbidden":
        return f"{key} is not a known name."
    if not in_a_file:
        key = next((each for each in reversed(first["loc"]) if isinstance(each, str)), "").replace("_", " ")
    if kind == "missing":
        return f"{key} is missing."
    wanted = _KINDS.get(kind.partition("_")[0], "another value")
    cause = _CAUSES.get(kind, f"it must be {wanted}").format_map(first.get("ctx", {}))
    shown = (repr(value) if isinstance(value, str) else json.dumps(value, default=str))[:_MOST_CHARACTERS]
    if first["loc"][-1:] == ("[key]",):
        return f"{shown} cannot be used: {cause}."
    if value in (None, ""):
        return f"{key or 'The content'} cannot be empty: {cause}."
    return (
        f"{key}: {cause}." if key and isinstance(value, dict) else f"{key or 'The content'} cannot be {shown}: {cause}."
    )
