"""The one exception that the engine raises on purpose."""

from typing import Literal

ErrorCode = Literal[
    "bad_option",
    "bad_model",
    "empty",
    "not_an_image",
    "unsupported_format",
    "damaged",
    "too_large",
    "no_face",
    "different_people",
    "different_photo",
    "out_of_memory",
]


class PhotoveilError(Exception):
    """A refusal: `code` is for programs, `message` for the user. A `cause` narrows the code down."""

    def __init__(self, code: ErrorCode, message: str, cause: Literal["outside_photo"] | None = None) -> None:
        super().__init__(code, message, cause)
        self.cause = cause
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
