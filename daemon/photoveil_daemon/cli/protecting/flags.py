"""The flags that `protect` and `folders add` share. `Overrides` checks their values, as it does the API's."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import Field
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from photoveil import options
from photoveil_daemon.store.choosable import CHOOSABLE, as_typed

_PRESET = typer.Option(
    metavar="standard|high-risk", help="high-risk covers every head, doubtful ones too, and text and codes."
)


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each option, after its arguments. It reads them with `asked_for`."""
    own = inspect.signature(command).parameters
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _flags().items()
    ]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(**{name: given[name] for name in own})

    parameters = [*own.values(), *flags]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def asked_for(context: typer.Context) -> dict[str, Any]:
    """Those of a command's flags that are options of the protection."""
    from photoveil_daemon.store.settings import Overrides

    return {name: value for name, value in context.params.items() if name in Overrides.model_fields}


@functools.cache
def _flags() -> dict[str, Any]:
    flags = {option.name: _flag(option, option.metadata["help"]) for option in CHOOSABLE}
    return flags | {"preset": Annotated[str | None, _PRESET]}


def _flag(option: Field[Any], help: str) -> Any:
    if option.type is bool:
        return Annotated[bool | None, typer.Option(help=help)]
    if metavar := options.CHOICE_FORMATS.get(option.name):
        help += " It can be repeated. `photoveil faces PHOTO` lists what is found."
        flag = typer.Option(metavar=metavar, help=help, callback=lambda given: given or None)
        return Annotated[list[str] | None, flag]
    metavar = "NUMBER"
    if get_origin(option.type) is Literal:
        metavar = "|".join(get_args(option.type))
    elif get_origin(option.type) is tuple:
        metavar, help = "NAMES", f"{help} With commas, or none. Any of {', '.join(get_args(get_args(option.type)[0]))}."
    flag = typer.Option(metavar=metavar, help=f"{help} Default: {as_typed(option.default)}.")
    return Annotated[float | None, flag] if option.type is float else Annotated[str | None, flag]
