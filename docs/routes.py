"""The API's routes, each with its scope and its handler's docstring."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from photoveil_daemon.api.app import ROUTES
from photoveil_daemon.api.context import scope_of

_PREFIX = "/api/v1"


def _written(route: Any) -> str:
    """`{name:pattern}` becomes NAME, or the words that the pattern lists."""
    path = re.sub(r"\{\w+:([\w|]+)\}", r"\1", route.path.removeprefix(_PREFIX))
    path = re.sub(r"\{(\w+).*?\}", lambda part: part[1].upper(), path)
    return f"`{route.method} {path}`"


def routes() -> Iterator[str]:
    every: list[Any] = [route for table in ROUTES for route in table]
    served = (route for route in every if route.path.startswith(_PREFIX))
    for module, of_module in groupby(served, lambda route: route.handler.__module__):
        yield f"\n### {module.rpartition('.')[2].capitalize()}\n"
        for handler, its_routes in groupby(of_module, lambda route: route.handler):
            if not handler.__doc__:
                raise ValueError(f"{module}.{handler.__name__} needs a docstring, which becomes its reference.")
            names = " or ".join(map(_written, reversed(list(its_routes))))  # Decorators apply from the last.
            scope = "" if scope_of(handler) == "full" else f" ({scope_of(handler)})"
            yield f"- {names}{scope}: {' '.join(handler.__doc__.split())}"
