"""Routes about the daemon itself."""

import asyncio
import json
from contextlib import suppress

from aiohttp import web

from photoveil_daemon import VERSION
from photoveil_daemon.access.proof import proof_of
from photoveil_daemon.api.context import DAEMON, allow

routes = web.RouteTableDef()

_HEARTBEAT_SECONDS = 15
_LEAST_SECONDS_APART = 0.2


@routes.get("/api/v1/health")
@allow("public")
async def health(request: web.Request) -> web.Response:
    daemon = request.app[DAEMON]
    token = daemon.access.token_for(request.query.get("key", ""))
    proof = token and proof_of(token, daemon.port, request.query.get("nonce", ""))
    return web.json_response({"name": "photoveil", "version": VERSION, "proof": proof})


@routes.get("/api/v1/status")
@allow("extension")
async def status(request: web.Request) -> web.Response:
    daemon = request.app[DAEMON]
    queue = {"queued": len(daemon.queue.jobs()), "paused": daemon.queue.turns.paused}
    return web.json_response({"version": VERSION} | daemon.upkeep.status() | queue)


@routes.get("/api/v1/events", allow_head=False)
async def events(request: web.Request) -> web.StreamResponse:
    daemon = request.app[DAEMON]
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    daemon.page.watching += 1
    try:
        with daemon.events.listen() as changes, suppress(ConnectionError):
            await response.prepare(request)
            topics: set[str] = set()
            while not daemon.stopping.is_set():
                await response.write(json.dumps(sorted(topics)).encode() + b"\n")
                await asyncio.sleep(_LEAST_SECONDS_APART)
                topics = set()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        topics = await changes.next()
    finally:
        daemon.page.watching -= 1
    return response


@routes.post("/api/v1/stop")
async def stop(request: web.Request) -> web.Response:
    request.app[DAEMON].stopping.set()
    return web.json_response({})
