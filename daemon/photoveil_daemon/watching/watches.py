"""Keeps one watch running for each folder in the settings."""

import asyncio
import logging
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from photoveil_daemon.delivery.vault import open_vault
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.settings import Folder
from photoveil_daemon.store.settings.file import load_settings
from photoveil_daemon.watching.records.store import Store
from photoveil_daemon.watching.watch import DaemonParts, Watch
from photoveil_daemon.watching.watchlist import watched

log = logging.getLogger(__name__)


class Watches:
    def __init__(self, daemon: DaemonParts) -> None:
        self._daemon = daemon
        self._running: dict[Folder, tuple[Watch, asyncio.Task[None]]] = {}
        self._changing = asyncio.Lock()

    @cached_property
    def store(self) -> Store:
        """Opened on first use: if it cannot be, the folder routes say so, and uploads go on."""
        return Store(self._daemon.home)

    def progress(self, path: Path) -> tuple[int, dict[str, str] | None]:
        watch = self._of(path)
        return (watch.waiting, watch.problem) if watch else (0, None)

    def lacks_events(self, path: Path) -> bool:
        return bool((watch := self._of(path)) and watch.lacks_events)

    def _of(self, path: Path) -> Watch | None:
        return next((watch for folder, (watch, _) in list(self._running.items()) if folder.path == path), None)

    async def run(self) -> None:
        with self._daemon.events.listen() as changes:
            try:
                await asyncio.to_thread(self._tidy)
            except (DaemonError, OSError) as error:
                log.error("Could not tidy up: %s", error)
            try:
                while True:
                    await self.follow_settings()
                    while not await changes.next() & {"settings", "models", "people"}:
                        pass
                    for watch, _ in list(self._running.values()):
                        with suppress(DaemonError):  # its next scan says so
                            await watch.try_failures_again()
            finally:
                await self._keep_only([])

    async def follow_settings(self) -> None:
        async with self._changing:
            try:
                folders = await asyncio.to_thread(lambda: watched(load_settings(self._daemon.home)))
                store = self.store
            except DaemonError as error:
                log.error("No folder is watched: %s", error)
                folders = []
            await self._keep_only(folders)
            for folder in folders:
                if not self._of(folder.path):
                    watch = Watch(self._daemon, store, folder)
                    self._running[folder] = watch, asyncio.create_task(watch.run())
        self._daemon.events.publish("folders", "vault")

    def rescan(self) -> None:
        for watch, _ in self._running.values():
            watch.rescan()
        self._daemon.events.publish("folders", "vault")

    def _tidy(self) -> None:
        self.store.tidy()
        history = self._daemon.history
        for result, job in history.unconfirmed().items():  # killed between a file's note and the job's record
            if file := self.store.of_job(job):
                history.confirm(result, None if file.held else file.output)
        with open_vault(self._daemon.home) as vault:
            vault.tidy()

    async def _keep_only(self, folders: list[Folder]) -> None:
        ended = [self._running.pop(folder)[1] for folder in list(self._running) if folder not in folders]
        for task in ended:
            task.cancel()
        await asyncio.gather(*ended, return_exceptions=True)
