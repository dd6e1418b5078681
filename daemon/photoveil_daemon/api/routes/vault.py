"""Routes for the vault, and for restoring from it."""

import asyncio
from typing import Annotated, Any, Literal

from aiohttp import web
from pydantic import Field

from photoveil_daemon.api.context import DAEMON, WATCHES, body
from photoveil_daemon.api.routes.folders import Place
from photoveil_daemon.delivery.move import move_vault
from photoveil_daemon.delivery.restore import Restored, restore, restore_job
from photoveil_daemon.delivery.vault import Vault, find_vault, open_vault
from photoveil_daemon.store.settings import Strict
from photoveil_daemon.store.settings.file import load_settings
from photoveil_daemon.watching.watchlist import check_vault

routes = web.RouteTableDef()


class Emptying(Strict):
    confirm: Literal[True]
    older_than_days: Annotated[int, Field(ge=1, le=36500)] | None = None


class Restoring(Place):
    job: str | None = None
    deleted: bool = False


@routes.get("/api/v1/vault")
async def show_vault(request: web.Request) -> web.StreamResponse:
    """`{path, originals, bytes, folders: [{path, originals}]}`."""
    return web.json_response(await asyncio.to_thread(lambda: _described(find_vault(request.app[DAEMON].home))))


@routes.post("/api/v1/vault/move")
async def move(request: web.Request) -> web.StreamResponse:
    """Takes `{path}`."""
    home, root = request.app[DAEMON].home, (await body(request, Place)).path
    await asyncio.to_thread(lambda: check_vault(load_settings(home), root))
    await asyncio.to_thread(move_vault, home, root)
    request.app[DAEMON].events.publish("vault", "status")
    return await show_vault(request)


@routes.post("/api/v1/vault/empty")
async def empty(request: web.Request) -> web.StreamResponse:
    """Takes `{confirm: true, older_than_days}`, and adds `deleted` to the vault's answer."""
    daemon, asked = request.app[DAEMON], await body(request, Emptying)

    def delete() -> dict[str, object]:
        with open_vault(daemon.home) as vault:
            return {"deleted": vault.empty(asked.older_than_days)} | _described(vault)

    answer = await asyncio.to_thread(delete)
    daemon.events.publish("vault", "status")
    return web.json_response(answer)


@routes.post("/api/v1/restore")
async def bring_back(request: web.Request) -> web.StreamResponse:
    """Takes `{path, job, deleted}`, and answers `{files: [{path, outcome, message, tagged}], left}`.

    Only `path` is needed; `job` picks one job's photo. `outcome` is `restored`, `beside`, `unchanged`, `not_original`
    or `failed`. `left` lists what stayed in the vault.
    """
    daemon, asked = request.app[DAEMON], await body(request, Restoring)

    def spare(*noted: Any) -> None:
        request.app[WATCHES].store.spare(*noted)

    def run() -> list[Restored]:
        if asked.job:
            return restore_job(daemon.home, asked.path, spare, asked.job)
        return restore(daemon.home, asked.path, spare, deleted=asked.deleted)

    results = await asyncio.to_thread(run)
    daemon.events.publish("status")
    files = [vars(file) | {"path": str(file.path)} for file in results if file.outcome != "left"]
    return web.json_response({"files": files, "left": [str(file.path) for file in results if file.outcome == "left"]})


def _described(vault: Vault) -> dict[str, Any]:
    return vault.size() | {"folders": [{"path": str(path), "originals": n} for path, n in vault.folders().items()]}
