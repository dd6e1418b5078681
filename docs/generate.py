"""Fill in the reference from the code: `python -m docs.generate`.

A page marks each such part with `<!--generated:NAME ARGUMENT-->` and `<!--end-->`.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from docs import commands, fields, routes

PAGES = sorted(Path(__file__).parent.glob("*.md"))
_PART = re.compile(r"(<!--generated:([\w ]+)-->\n).*?(<!--end-->)", re.DOTALL)
_WRITERS: dict[str, Callable[..., Iterator[str]]] = {
    "options": commands.options,
    "commands": commands.commands,
    "routes": routes.routes,
    "errors": fields.errors,
    "fields": fields.fields,
    "settings": fields.settings,
    "reasons": fields.reasons,
}


def filled(page: str) -> str:
    def fill(part: re.Match[str]) -> str:
        name, *arguments = part[2].split()
        return "\n".join([part[1], "\n".join(_WRITERS[name](*arguments)).strip(), "", part[3]])

    return _PART.sub(fill, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
