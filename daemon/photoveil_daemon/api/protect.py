"""Routes that take a photo."""

import asyncio
import io
from dataclasses import replace
from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field

from photoveil.imaging import MAX_BYTES
from photoveil.options import PLACED, Choice, Options
from photoveil_daemon.api.context import DAEMON, OWNER, allow, query
from photoveil_daemon.api.guard import error_response
from photoveil_daemon.config.settings import Origin, Overrides, Strict, engine_options
from photoveil_daemon.config.settings_file import load_settings
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.jobs.history import Entry
from photoveil_daemon.jobs.queue import Order
from photoveil_daemon.jobs.turns import Priority
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.supervisor import cancellation

routes = web.RouteTableDef()

_SECONDS_OF_STALL = 60


class Asking(Overrides):
    """Options, and the choices for this one photo."""

    @property
    def choices(self) -> tuple[Choice, ...]:
        return tuple(Options(**self.model_dump(include=set(PLACED), exclude_none=True)).choices())

    def overrides(self) -> Overrides:
        return Overrides(**{name: getattr(self, name) for name in Overrides.model_fields.keys() - PLACED.keys()})


class ProtectQuery(Asking):
    name: Annotated[str, Field(max_length=1024)] | None = None
    site: Origin | None = None
    source: Literal["upload", "page", "api", "cli"] | None = None
    job: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{16,64}$")] | None = None


class PreviewQuery(Strict):
    size: Annotated[int, Field(ge=16, le=8192)] = 2048


@routes.post("/api/v1/protect")
@allow("extension")
async def protect(request: web.Request) -> web.StreamResponse:
    daemon, owner = request.app[DAEMON], request[OWNER]
    asked = query(request, ProtectQuery, "bad_option", lists=PLACED)
    source = asked.source or ("upload" if asked.site or owner else "api")
    entry = Entry(source=source, name=asked.name, site=asked.site, owner=owner)
    if asked.job:
        if await asyncio.to_thread(daemon.history.get, asked.job):
            raise DaemonError("conflict", "Another job has this id.")
        entry = replace(entry, id=asked.job)
    overrides = asked.overrides()
    made = await daemon.queue.run(
        Order(
            entry=entry,
            size=_size(request),
            read=lambda: read_image(request),
            overrides=overrides,
            choices=asked.choices,
        )
    )
    report = made.report
    if report.error:
        response = error_response(report.error)
    else:
        # As a file it is sent in pieces, and the event loop never copies all of it at once.
        response = web.Response(body=io.BytesIO(made.data), content_type=f"image/{report.format}")
        response.headers["Photoveil-Hold"] = made.hold or "no"
    response.headers.update({"Photoveil-Job": entry.id, "Photoveil-Status": report.status})
    return response


@routes.post("/api/v1/warm")
@allow("extension")
async def warm(request: web.Request) -> web.Response:
    daemon, overrides = request.app[DAEMON], query(request, Overrides, "bad_option")
    options = await asyncio.to_thread(lambda: engine_options(daemon.home, load_settings(daemon.home), overrides))
    daemon.events.publish("queue")  # or an idle GPU might be freed just before the photo comes
    # Loading cannot be interrupted, so cancelling it for a client that hangs up would end the worker.
    await asyncio.shield(daemon.queue.call(engine_calls.warm, options))
    return web.json_response({})


@routes.post("/api/v1/preview")
@allow("extension")
async def preview(request: web.Request) -> web.Response:
    queue, size = request.app[DAEMON].queue, query(request, PreviewQuery).size
    with queue.turns.ticket(Priority.USER, _size(request)) as ticket:
        await ticket.admitted.wait()
        return as_preview(*await queue.call(engine_calls.preview, await read_image(request), size, ticket=ticket))


def as_preview(jpeg: bytes, width: int, height: int) -> web.Response:
    headers = {"Photoveil-Width": str(width), "Photoveil-Height": str(height)}
    return web.Response(body=jpeg, content_type="image/jpeg", headers=headers)


def _size(request: web.Request) -> int:
    return MAX_BYTES if request.content_length is None else _within_limit(request.content_length)


def _within_limit(size: int) -> int:
    if size > MAX_BYTES:
        raise DaemonError("too_large", f"The file is larger than the limit of {MAX_BYTES // 1_000_000} MB.")
    return size


async def read_image(request: web.Request) -> bytes:
    if request.content_type.startswith("multipart/"):
        raise DaemonError("bad_request", "Send the image itself as the body, not a form.")
    pieces, size = [], 0
    try:
        while piece := await asyncio.wait_for(request.content.readany(), _SECONDS_OF_STALL):
            size = _within_limit(size + len(piece))
            pieces.append(piece)
    except ConnectionError:
        raise cancellation() from None
    except (TimeoutError, web.RequestPayloadError):
        raise DaemonError("bad_request", "The photo did not arrive in full.") from None
    return await asyncio.to_thread(b"".join, pieces)
