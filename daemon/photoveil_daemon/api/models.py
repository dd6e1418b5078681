"""Routes for the models, and their downloads in the background."""

import asyncio
import logging
import math
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import asdict

from aiohttp import web

from photoveil_daemon.api.context import DAEMON, Daemon
from photoveil_daemon.errors import DaemonError, explain
from photoveil_daemon.jobs.queue import Order
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.model_list import list_models
from photoveil_daemon.store.settings_file import change_settings, load_settings
from photoveil_daemon.worker.downloading import download_models
from photoveil_daemon.worker.supervisor import Progress, Worker
from photoveil_models.downloads import Model, advice, forget_refusals, lacking, refusal_of
from photoveil_models.pack import PACK
from photoveil_models.search_models import SEARCH, needed_at

log = logging.getLogger(__name__)
routes = web.RouteTableDef()

_PATIENCE_SECONDS = {"upload": 60, "page": 60}
"""Then a person gets the photo as far as it can be protected, and is told. Folders and programs wait to the end."""
_SECONDS_BETWEEN_LOOKS = 300
"""At whether a refusal has run out."""
_JOBS_REMEMBERED = 1000


async def _in_own_process(home: Home, models: list[Model], progress: Progress) -> None:
    """Only ending its process stops the hub's client at once."""
    cancel = threading.Event()
    with Worker(home) as worker:
        try:
            await asyncio.to_thread(worker.call, download_models, models, home.pack, progress=progress, cancel=cancel)
        finally:
            cancel.set()


class _Download:
    def __init__(self, daemon: Daemon, models: Sequence[Model]) -> None:
        self._daemon, self._models = daemon, models
        self._task: asyncio.Task[None] | None = None
        self._hopeful = True  # false from a failure until bytes arrive again
        self.state, self.done, self.total, self.message = "idle", 0, 0, ""

    def to_dict(self) -> dict[str, object]:
        return {"state": self.state, "done": self.done, "total": self.total, "message": self.message}

    def _arrived(self, count: int) -> None:
        if count >> 20 != self.done >> 20:
            self._daemon.events.publish("download")
        self.done, self._hopeful = count, True

    async def _run(self, afresh: bool) -> None:
        home, loop = self._daemon.home, asyncio.get_running_loop()

        def arrived(_: str, count: float) -> None:
            loop.call_soon_threadsafe(self._arrived, int(count))

        def still_to_get() -> list[Model]:
            if afresh:
                forget_refusals(self._models, home.pack)
            wanted = lacking(self._models, home.pack, hashed=afresh or self._hopeful)
            refused = [(model, why) for model in wanted if (why := refusal_of(model, home.pack))]
            if wanted and len(refused) == len(wanted):
                raise DaemonError("unreachable", advice(refused, home.pack))
            return wanted

        try:
            wanted = await asyncio.to_thread(still_to_get)
            self.done, self.total, self.message = 0, sum(model.bytes for model in wanted), ""
            if wanted:
                log.warning("Fetching %s (%d MB).", ", ".join(model.name for model in wanted), self.total / 1e6)
                self._daemon.events.publish("download")
                await _in_own_process(home, wanted, arrived)
            self.state = "done"
        except (DaemonError, OSError) as error:
            if self.message != explain(error)["message"]:
                log.warning("%s", error)
            self.state, self.message, self._hopeful = "failed", explain(error)["message"], False
        finally:
            self._daemon.events.publish("models", "download")

    def start(self, *, afresh: bool = False) -> None:
        """`afresh` asks the hub even if it has just refused, and jobs wait for the answer."""
        self._hopeful |= afresh
        if self.state != "running":
            self.state, self.total, self._task = "running", 0, asyncio.create_task(self._run(afresh))

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        self.state, self.message = "declined", ""

    async def wait(self, models: Sequence[Model], seconds: float, progress: Progress) -> None:
        """Until they are here, or it ends. A new try after a failure holds nobody up while it brings nothing."""
        deadline = time.monotonic() + seconds
        while self._task and not self._task.done() and self._hopeful and time.monotonic() < deadline:
            if not await asyncio.to_thread(lacking, models, self._daemon.home.pack):
                return
            progress("downloading models", min(1, self.done / self.total) if self.total else 0)
            await asyncio.wait([self._task], timeout=0.5)


class _Downloads:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self.pack, self.search = _Download(daemon, PACK), _Download(daemon, SEARCH)
        self._went_without: deque[object] = deque(maxlen=_JOBS_REMEMBERED)

    async def follow_settings(self) -> None:
        """The `pack` setting is the one switch, whoever changes it. Hiding's models come when they are first needed."""
        wanted = None
        with self._daemon.events.listen() as changes:
            while True:
                with suppress(DaemonError):  # broken settings are reported elsewhere
                    settings = await asyncio.to_thread(load_settings, self._daemon.home)
                    before, wanted = wanted, settings.pack
                    if wanted != before:
                        self.pack.start() if wanted else await self.pack.stop()
                    if settings.defaults.retrieval == "hide" and self.search.state == "idle":
                        self.search.start()
                while "settings" not in await changes.next():
                    pass

    async def try_again(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            for download in self.pack, self.search:
                if download.state == "failed":
                    download.start()

    async def before_job(self, order: Order, progress: Progress) -> None:
        home = self._daemon.home

        def missing() -> list[Model]:
            chosen = load_settings(home).chosen(order.overrides)
            hides = chosen["retrieval"] == "hide" or any(output.hidden for output in order.at_least)
            return lacking(needed_at(chosen["strength"]) if hides else (), home.pack)

        if not (models := await asyncio.to_thread(missing)):
            return
        entry = order.entry
        request = entry.source, entry.site, entry.name, order.size, order.overrides, tuple(order.choices)
        # The very same again is someone's "try again", which no remembered refusal may answer.
        again = SEARCH[0] in models and request in self._went_without
        if again or self.search.state != "failed":
            self.search.start(afresh=again and self.search.state == "failed")
        await self.search.wait(models, _PATIENCE_SECONDS.get(entry.source, math.inf), progress)
        if entry.name:  # A program that names nothing sends many photos of one size.
            self._went_without.append(request)


_DOWNLOADS = web.AppKey("downloads", _Downloads)


async def service(app: web.Application) -> AsyncIterator[None]:
    downloads = app[_DOWNLOADS] = _Downloads(app[DAEMON])
    app[DAEMON].queue.before_job = downloads.before_job
    tasks = [asyncio.create_task(work) for work in (downloads.follow_settings(), downloads.try_again())]
    yield
    for task in tasks:
        task.cancel()
    await asyncio.gather(downloads.pack.stop(), downloads.search.stop())


@routes.get("/api/v1/models")
async def models(request: web.Request) -> web.Response:
    home, downloads = request.app[DAEMON].home, request.app[_DOWNLOADS]
    rows = [asdict(model) for model in await asyncio.to_thread(lambda: list_models(home, load_settings(home)))]
    progress = {}
    for key, source, download in ("download", "pack", downloads.pack), ("search_download", "hub", downloads.search):
        progress[key], missing = (
            download.to_dict(),
            [r for r in rows if r["source"] == source and r["state"] != "ready"],
        )
        for row in missing if download.state == "running" else ():
            row["state"] = "downloading"
        if download.state == "failed" and not missing:  # the command line has fetched them since
            progress[key] |= {"state": "done", "message": ""}
    return web.json_response({"models": rows} | progress)


@routes.post("/api/v1/models/download")
@routes.delete("/api/v1/models/download")
async def choose(request: web.Request) -> web.StreamResponse:
    daemon, pack, wanted = request.app[DAEMON], request.app[_DOWNLOADS].pack, request.method == "POST"
    await asyncio.to_thread(change_settings, daemon.home, lambda _: {"pack": wanted})
    pack.start(afresh=True) if wanted else await pack.stop()
    daemon.events.publish("settings", "download")
    return await models(request)


@routes.post("/api/v1/models/search-download")
async def download_for_search(request: web.Request) -> web.StreamResponse:
    request.app[_DOWNLOADS].search.start(afresh=True)
    return await models(request)
