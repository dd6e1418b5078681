"""Routes for enrolled people."""

import asyncio
from collections.abc import AsyncIterator

from aiohttp import web

from photoveil.options import FaceAction
from photoveil_daemon.api.bodies import Body
from photoveil_daemon.api.context import DAEMON, body
from photoveil_daemon.store import people
from photoveil_daemon.store.settings import Naming, Strict, validate
from photoveil_daemon.worker import engine_calls

routes = web.RouteTableDef()

_ENROLLING = web.AppKey("enrolling", asyncio.Lock)


async def service(app: web.Application) -> AsyncIterator[None]:
    app[_ENROLLING] = asyncio.Lock()
    yield


class _Change(Strict):
    action: FaceAction


def _described(name: str, known: people.Enrolled) -> dict[str, object]:
    return {"name": name, "action": known.action, "photos": known.photos, "photos_wanted": known.photos_wanted}


@routes.get("/api/v1/people")
async def list_people(request: web.Request) -> web.Response:
    """`{people: [{name, action, photos, photos_wanted}]}`."""
    everyone = await asyncio.to_thread(people.load_people, request.app[DAEMON].home)
    return web.json_response({"people": [_described(*entry) for entry in everyone.items()]})


@routes.post("/api/v1/people/{name:[^/]+}/photos")
async def add_photo(request: web.Request) -> web.Response:
    """Enrols the image in the body."""
    daemon, name = request.app[DAEMON], validate(Naming, request.match_info).name
    data = await Body(request).photo()
    async with request.app[_ENROLLING]:  # so that photos sent together are compared with each other too
        options = await daemon.options()
        person = await daemon.queue.call(engine_calls.enroll, name, data, options)
        known = await asyncio.to_thread(people.add, daemon.home, person, 1)
    daemon.events.publish("people")
    return web.json_response(_described(name, known))


@routes.put("/api/v1/people/{name:[^/]+}")
async def change(request: web.Request) -> web.Response:
    """Sets `{action}`."""
    daemon, name = request.app[DAEMON], request.match_info["name"]
    known = await asyncio.to_thread(people.set_action, daemon.home, name, (await body(request, _Change)).action)
    daemon.events.publish("people")
    return web.json_response(_described(name, known))


@routes.delete("/api/v1/people/{name:[^/]+}")
async def forget(request: web.Request) -> web.Response:
    """Deletes their embeddings and crops."""
    daemon = request.app[DAEMON]
    await asyncio.to_thread(people.forget, daemon.home, request.match_info["name"])
    daemon.events.publish("people")
    return web.json_response({})
