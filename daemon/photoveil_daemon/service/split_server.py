"""The strong machine's side of the split. It is a listener of its own, so that it can reach nothing but the U-Net."""

import asyncio
import secrets

import torch
from aiohttp import web

from photoveil.protections.cloak.instant import answer
from photoveil.runtime.device import choose_device, on_device
from photoveil_daemon.store.split import ROUTE


def create_app(token: str, device: str) -> web.Application:
    choose_device(device)  # refuses one that is not there

    def answered(gradient: bytes) -> bytes:
        return on_device(device, lambda name: answer(gradient, torch.device(name)))

    async def enhance(request: web.Request) -> web.Response:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, f"Bearer {token}".encode()):
            return web.json_response({"code": "unauthorized", "message": "The token is wrong."}, status=401)
        try:
            return web.Response(body=await asyncio.to_thread(answered, await request.read()))
        except ValueError as error:
            return web.json_response({"code": "bad_request", "message": str(error)}, status=400)

    app = web.Application()
    app.router.add_post(ROUTE, enhance)
    return app
