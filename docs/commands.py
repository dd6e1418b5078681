"""The commands and their flags, from the command line's own help."""

import re
from collections.abc import Iterator
from typing import Any

import typer
from typer.main import get_command

from photoveil_daemon.cli import app
from photoveil_daemon.store.choosable import CHOOSABLE

_ROOT: Any = get_command(app)
_OPTIONS = {*(option.name for option in CHOOSABLE), "preset"}


def _flags(command: Any, parameters: list[Any]) -> Iterator[str]:
    for parameter in parameters:
        if parameter.param_type_name == "option":
            flag, help = parameter.get_help_record(typer.Context(command))
            help = re.sub(r"\[\d+<=x<=\d+\]|; \d+<=x<=\d+", "", help)  # Typer's notation for a number's range
            yield f"- `{flag}` {' '.join(help.split())}".rstrip()


def options() -> Iterator[str]:
    protect = _ROOT.commands["protect"]
    return _flags(protect, [parameter for parameter in protect.params if parameter.name in _OPTIONS])


def commands(command: Any = _ROOT, path: str = "") -> Iterator[str]:
    below = getattr(command, "commands", {})
    if not path:
        yield from _flags(command, command.params)
    elif not below or command.invoke_without_command:
        arguments = "" if below else " ".join(command.collect_usage_pieces(typer.Context(command))[1:])
        usage = f"{path} {arguments.upper().replace('{', '').replace('}', '')}".strip()
        yield f"\n**`{usage}`** {' '.join(command.help.split())}"
        takes_options = {parameter.name for parameter in command.params} >= _OPTIONS
        own = [parameter for parameter in command.params if not (takes_options and parameter.name in _OPTIONS)]
        if flags := [*_flags(command, own), *(["- All [the options](#options)."] if takes_options else [])]:
            yield "\n" + "\n".join(flags)
    for name, each in below.items():
        yield from commands(each, f"{path} {name}")
