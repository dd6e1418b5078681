"""Routes for the face models, and the recommended pack's download in the background."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import asdict

from aiohttp import web

from photoveil_daemon.api.context import DAEMON, Daemon
from photoveil_daemon.config.home import Home
from photoveil_daemon.config.model_list import list_models
from photoveil_daemon.config.settings_file import change_settings, load_settings
from photoveil_daemon.errors import DaemonError, explain
from photoveil_daemon.worker.pack import download_pack
from photoveil_daemon.worker.supervisor import Progress, Worker
from photoveil_models.pack import PackFile, lacking

log = logging.getLogger(__name__)
routes = web.RouteTableDef()


async def _in_own_process(home: Home, models: list[PackFile], progress: Progress) -> None:
    """Only ending its process stops the hub's client at once."""
    cancel = threading.Event()
    with Worker(home) as worker:
        try:
            await asyncio.to_thread(worker.call, download_pack, models, home.pack, progress=progress, cancel=cancel)
        finally:
            cancel.set()


class _Download:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._task: asyncio.Task[None] | None = None
        self.state, self.done, self.total, self.message = "idle", 0, 0, ""

    def _arrived(self, count: int) -> None:
        if count >> 20 != self.done >> 20:
            self._daemon.events.publish("download")
        self.done = count

    async def _run(self) -> None:
        home, loop = self._daemon.home, asyncio.get_running_loop()

        def arrived(_: str, count: float) -> None:
            loop.call_soon_threadsafe(self._arrived, int(count))

        try:
            wanted = await asyncio.to_thread(lacking, home.pack)
            self.done, self.total, self.message = 0, sum(model.bytes for model in wanted), ""
            if wanted:
                log.warning("Fetching the recommended models (%d MB). Decline on the page.", self.total / 1e6)
                await _in_own_process(home, wanted, arrived)
            self.state = "done"
        except (DaemonError, OSError) as error:
            self.state, self.message = "failed", explain(error)["message"]
            log.warning("%s", self.message)
        finally:
            self._daemon.events.publish("models", "download")

    def start(self) -> None:
        if self.state != "running":
            self.state, self._task = "running", asyncio.create_task(self._run())

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        self.state, self.message = "declined", ""

    async def follow_settings(self) -> None:
        """The `pack` setting is the one switch, whoever changes it."""
        wanted = None
        with self._daemon.events.listen() as changes:
            while True:
                with suppress(DaemonError):  # broken settings are reported elsewhere
                    before, wanted = wanted, (await asyncio.to_thread(load_settings, self._daemon.home)).pack
                    if wanted != before:
                        self.start() if wanted else await self.stop()
                while "settings" not in await changes.next():
                    pass


_DOWNLOAD = web.AppKey("download", _Download)


async def service(app: web.Application) -> AsyncIterator[None]:
    app[_DOWNLOAD] = _Download(app[DAEMON])
    following = asyncio.create_task(app[_DOWNLOAD].follow_settings())
    yield
    following.cancel()
    await app[_DOWNLOAD].stop()


@routes.get("/api/v1/models")
async def models(request: web.Request) -> web.Response:
    home, job = request.app[DAEMON].home, request.app[_DOWNLOAD]
    rows = [asdict(model) for model in await asyncio.to_thread(lambda: list_models(home, load_settings(home)))]
    for row in rows:
        if row["source"] == "pack" and row["state"] != "ready" and job.state == "running":
            row["state"] = "downloading"
    progress = {"state": job.state, "done": job.done, "total": job.total, "message": job.message}
    return web.json_response({"models": rows, "download": progress})


@routes.post("/api/v1/models/download")
@routes.delete("/api/v1/models/download")
async def choose(request: web.Request) -> web.StreamResponse:
    daemon, wanted = request.app[DAEMON], request.method == "POST"
    await asyncio.to_thread(change_settings, daemon.home, lambda _: {"pack": wanted})
    request.app[_DOWNLOAD].start() if wanted else await request.app[_DOWNLOAD].stop()
    daemon.events.publish("settings", "download")
    return await models(request)
