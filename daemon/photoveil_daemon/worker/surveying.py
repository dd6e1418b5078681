"""The worker's call for `photoveil faces`."""

from dataclasses import asdict, replace
from typing import Any

from photoveil.options import Options
from photoveil_daemon.worker.engine_calls import _admit


def survey(data: bytes, options: Options) -> tuple[list[dict[str, Any]], bytes]:
    """Plain values, so that the caller need not import the engine to read them."""
    from photoveil.find import survey
    from photoveil.runtime.device import on_device

    _admit(data)
    finds, picture = on_device(options.device, lambda device: survey.survey(data, replace(options, device=device)))
    return [asdict(find) for find in finds], picture
