"""The one list of error codes for the daemon, the page and the extension."""

import errno
from typing import Literal

from photoveil.errors import ErrorCode as EngineCode
from photoveil.errors import PhotoveilError
from photoveil_models.errors import ModelError

ErrorCode = Literal[
    EngineCode,
    "bad_request",
    "bad_settings",
    "unauthorized",
    "bad_host",
    "bad_origin",
    "forbidden",
    "pairing_pending",
    "not_found",
    "bad_method",
    "conflict",
    "cancelled",
    "broken_settings",
    "bad_store",
    "file_error",
    "worker_crashed",
    "internal",
    "busy",
    "unreachable",
]
HTTP_STATUS: dict[str, int] = {
    "bad_request": 400,
    "bad_option": 400,
    "bad_settings": 400,
    "empty": 400,
    "unauthorized": 401,
    "bad_host": 403,
    "bad_origin": 403,
    "forbidden": 403,
    "pairing_pending": 403,
    "not_found": 404,
    "bad_method": 405,
    "conflict": 409,
    "cancelled": 409,
    "too_large": 413,
    "not_an_image": 415,
    "unsupported_format": 415,
    "damaged": 422,
    "no_face": 422,
    "different_people": 422,
    "different_photo": 422,
    "broken_settings": 500,
    "bad_model": 500,
    "bad_store": 500,
    "file_error": 500,
    "worker_crashed": 500,
    "internal": 500,
    "busy": 503,
    "unreachable": 503,
    "out_of_memory": 507,
}


class DaemonError(Exception):
    """A refusal: `code` is for programs, and `message` for the user.

    `field` is the key whose value was refused. A `cause` narrows the code down, as it does in the engine.
    """

    def __init__(self, code: ErrorCode, message: str, field: str | None = None, cause: str | None = None) -> None:
        super().__init__(code, message, field, cause)
        self.code = code
        self.message = message
        self.field = field
        self.cause = cause

    def __str__(self) -> str:
        return self.message


def explain(error: BaseException) -> dict[str, str]:
    """Any exception as the `code` and `message` of a report or an HTTP answer."""
    if isinstance(error, DaemonError | PhotoveilError):
        details = {name: value for name in ("field", "cause") if (value := getattr(error, name, None))}
        return {"code": error.code, "message": error.message} | details
    if isinstance(error, ModelError):
        return {"code": "bad_model", "message": str(error)}
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":  # torch's, without importing it
        return {"code": "out_of_memory", "message": "There is not enough memory for this photo."}
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        explained = {"code": "file_error", "message": f"{error.filename}: {cause}." if error.filename else f"{cause}."}
        return explained | {"cause": "not_permitted"} if error.errno == errno.EPERM else explained
    return {"code": "internal", "message": f"Something went wrong inside Photoveil ({type(error).__name__})."}
