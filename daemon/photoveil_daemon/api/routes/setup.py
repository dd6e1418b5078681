"""Routes for the page's first-run guide."""

import asyncio

from aiohttp import web

from photoveil_daemon.api.context import DAEMON, body
from photoveil_daemon.store.autostart import start_at_login
from photoveil_daemon.store.settings import Strict
from photoveil_installer import extension
from photoveil_installer.autostart import login_item

routes = web.RouteTableDef()


class _Switch(Strict):
    on: bool


@routes.get("/api/v1/autostart")
async def autostart(_: web.Request) -> web.Response:
    """`{on}`."""
    return web.json_response({"on": await asyncio.to_thread(login_item().is_on)})


@routes.put("/api/v1/autostart")
async def switch_autostart(request: web.Request) -> web.StreamResponse:
    """Takes `{on}`."""
    daemon = request.app[DAEMON]
    if (await body(request, _Switch)).on:
        await asyncio.to_thread(start_at_login, daemon.home, daemon.port)
    else:
        await asyncio.to_thread(login_item().turn_off)
    daemon.events.publish("autostart")
    return await autostart(request)


@routes.post("/api/v1/extension")
async def write_extension(request: web.Request) -> web.Response:
    """Writes the extension, and answers `{folder, firefox_zip, steps, browsers}`.

    `browsers` maps `chromium`, `firefox` and `safari` to their keys in `steps`.
    """
    written = await asyncio.to_thread(extension.write, extension.usual_place(request.app[DAEMON].home.extension))
    places = {"folder": str(written.folder), "firefox_zip": str(written.firefox_zip)}
    steps = extension.steps(written, request.app[DAEMON].port)
    return web.json_response(places | {"steps": steps, "browsers": extension.BROWSERS})


@routes.get("/api/v1/outputs/{digest}")
async def output(request: web.Request) -> web.Response:
    """`{made}`: whether Photoveil made the file with this SHA-256."""
    found = await asyncio.to_thread(request.app[DAEMON].history.outputs.find, request.match_info["digest"])
    return web.json_response({"made": found is not None})


@routes.get("/api/v1/guide")
async def guide(request: web.Request) -> web.Response:
    """`{tried, uploaded}`, for the page's first steps."""
    sources = await asyncio.to_thread(request.app[DAEMON].history.sources_that_worked)
    return web.json_response({"tried": "page" in sources, "uploaded": "upload" in sources})
