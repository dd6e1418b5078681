"""Routes for the models and their downloads."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict

from aiohttp import web

from photoveil_daemon.api.context import DAEMON
from photoveil_daemon.jobs.downloads import Downloads
from photoveil_daemon.store.model_list import list_models
from photoveil_daemon.store.settings.file import change_settings, load_settings

routes = web.RouteTableDef()
_DOWNLOADS = web.AppKey("downloads", Downloads)


async def service(app: web.Application) -> AsyncIterator[None]:
    downloads = app[_DOWNLOADS] = Downloads(app[DAEMON].home, app[DAEMON].events)
    app[DAEMON].queue.before_job = downloads.before_job
    tasks = [asyncio.create_task(work) for work in (downloads.follow_settings(), downloads.keep_retrying())]
    yield
    for task in tasks:
        task.cancel()
    await asyncio.gather(downloads.pack.stop(), downloads.backbones.stop())


@routes.get("/api/v1/models")
async def models(request: web.Request) -> web.Response:
    """`models`, each `{name, role, source, licence, bytes, state}`.

    Also `download` and `search_download`, each `{state, done, total, message}`.
    """
    home, downloads = request.app[DAEMON].home, request.app[_DOWNLOADS]
    rows = [asdict(model) for model in await asyncio.to_thread(lambda: list_models(home, load_settings(home)))]
    progress = {}
    for key, source, download in ("download", "pack", downloads.pack), ("search_download", "hub", downloads.backbones):
        progress[key] = download.to_dict()
        missing = [row for row in rows if row["source"] == source and row["state"] != "ready"]
        for row in missing if download.state == "running" else ():
            row["state"] = "downloading"
        if download.state == "failed" and not missing:  # the command line has fetched them since
            progress[key] |= {"state": "done", "message": ""}
    return web.json_response({"models": rows} | progress)


@routes.post("/api/v1/models/download")
@routes.delete("/api/v1/models/download")
async def choose(request: web.Request) -> web.StreamResponse:
    """Fetches the pack, or declines it."""
    daemon, pack, wanted = request.app[DAEMON], request.app[_DOWNLOADS].pack, request.method == "POST"
    await asyncio.to_thread(change_settings, daemon.home, lambda _: {"pack": wanted})
    pack.start(afresh=True) if wanted else await pack.stop()
    daemon.events.publish("settings", "download")
    return await models(request)


@routes.post("/api/v1/models/search-download")
async def download_backbones(request: web.Request) -> web.StreamResponse:
    """Fetches the models for hiding."""
    request.app[_DOWNLOADS].backbones.start(afresh=True)
    return await models(request)
