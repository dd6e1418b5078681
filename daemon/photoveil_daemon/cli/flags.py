"""The flags that `protect` and `folders add` share. `Overrides` checks their values, as it does the API's."""

from typing import Annotated, Any, get_args

import typer

from photoveil import options
from photoveil.options import Options


def _one_of(choices: object, help: str) -> Any:
    return typer.Option(metavar="|".join(get_args(choices)), help=help)


def _for_replacing(metavar: str, help: str, default: object) -> Any:
    return typer.Option(metavar=metavar, help=f"For a replaced face: {help} Default: {default}.")


_FACES = (
    "What to do with faces. anonymize replaces each with a different face; hair, body, clothes and place stay, "
    "so someone who knows the person may still tell. cover is the safe choice. Default: cloak."
)
_PINNED = f"what it keeps, with commas, or none. Any of {', '.join(get_args(options.Attribute))}."

Faces = Annotated[str | None, _one_of(options.FaceAction, _FACES)]
Strength = Annotated[str | None, _one_of(options.Strength, "Default: balanced.")]
Retrieval = Annotated[str | None, _one_of(options.Retrieval, "Hide from image search. Default: hide.")]
Format = Annotated[str | None, _one_of(options.OutputFormat, "Default: same.")]
Cover = Annotated[str | None, _one_of(options.CoverStyle, "The look of --faces cover.")]
Preset = Annotated[
    str | None, typer.Option(metavar="standard|high-risk", help="high-risk covers every face, doubtful ones too.")
]
Closeness = Annotated[
    float | None, _for_replacing("T", "from 0 to 1. Less changes more of its traits.", Options.closeness)
]
Epsilon = Annotated[float | None, _for_replacing("E", "from 0 up. Less leaves more to chance.", Options.epsilon)]
Pinned = Annotated[str | None, _for_replacing("NAMES", _PINNED, ",".join(Options.pinned))]


def asked_for(context: typer.Context) -> dict[str, Any]:
    """Those of a command's flags that are options of the protection."""
    from photoveil_daemon.config.settings import Overrides

    return {name: value for name, value in context.params.items() if name in Overrides.model_fields}
