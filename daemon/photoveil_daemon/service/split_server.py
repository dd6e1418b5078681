"""The strong machine's side of the split. It is a listener of its own, so that it can reach nothing but the U-Net."""

import asyncio
import secrets

from aiohttp import web

from photoveil.actions.cloak.instant import answer
from photoveil.runtime.device import choose_device
from photoveil_daemon.config.split import ROUTE


def create_app(token: str, device: str) -> web.Application:
    chosen = choose_device(device)

    async def enhance(request: web.Request) -> web.Response:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, f"Bearer {token}".encode()):
            return web.json_response({"code": "unauthorized", "message": "The token is wrong."}, status=401)
        try:
            return web.Response(body=await asyncio.to_thread(answer, await request.read(), chosen))
        except ValueError as error:
            return web.json_response({"code": "bad_request", "message": str(error)}, status=400)

    app = web.Application()
    app.router.add_post(ROUTE, enhance)
    return app
