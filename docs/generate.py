"""Write docs/cli.md from the command line's own help: `python -m docs.generate`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from typer.main import get_command

from photoveil_daemon.cli import app
from photoveil_daemon.store.choosable import CHOOSABLE

PAGE = Path(__file__).with_name("cli.md")
_OPTIONS = {*(option.name for option in CHOOSABLE), "preset"}
_OPENING = """\
<!-- Written by `python -m docs.generate`. To change it, change the help in the code. -->
# Commands and options

Each command follows `photoveil`, and `-h` shows its help. The exit code is 0 for success, 1 for a failure, 2 for a mistake in the
flags, 3 where a command says so below, and 130 after an interrupt.
"""  # noqa: E501
_ABOUT_OPTIONS = """
## Options

These are flags of `protect` and `folders add`. With underscores, as in `keep_credit`, they are also the API's query fields, the keys of
the [settings'](settings.md) `defaults`, and fields of the library's `Options`. One that is left out comes from the settings.
"""  # noqa: E501


def _flags(command: Any, parameters: list[Any]) -> Iterator[str]:
    for parameter in parameters:
        if parameter.param_type_name == "option":
            flag, help = parameter.get_help_record(typer.Context(command))
            help = re.sub(r"\[\d+<=x<=\d+\]|; \d+<=x<=\d+", "", help)  # Typer's notation for a number's range
            yield f"- `{flag}` {' '.join(help.split())}".rstrip()


def _commands(command: Any, path: str = "") -> Iterator[str]:
    below = getattr(command, "commands", {})
    if path and (not below or command.invoke_without_command):
        arguments = "" if below else " ".join(command.collect_usage_pieces(typer.Context(command))[1:])
        usage = f"{path} {arguments.upper().replace('{', '').replace('}', '')}".strip()
        yield f"\n**`{usage}`** {' '.join(command.help.split())}"
        takes_options = {parameter.name for parameter in command.params} >= _OPTIONS
        own = [parameter for parameter in command.params if not (takes_options and parameter.name in _OPTIONS)]
        if flags := [*_flags(command, own), *(["- All [the options](#options)."] if takes_options else [])]:
            yield "\n" + "\n".join(flags)
    for name, each in below.items():
        yield from _commands(each, f"{path} {name}")


def page() -> str:
    root: Any = get_command(app)
    protect = root.commands["protect"]
    options = _flags(protect, [parameter for parameter in protect.params if parameter.name in _OPTIONS])
    return "\n".join(
        [_OPENING, *_flags(root, root.params), _ABOUT_OPTIONS, *options, "\n## Commands", *_commands(root), ""]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
