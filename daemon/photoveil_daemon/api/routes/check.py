"""The route that measures a copy against its original, and against the person's other photos."""

from dataclasses import replace

from aiohttp import web

from photoveil_daemon.api.bodies import form_photos, most_form_bytes
from photoveil_daemon.api.context import DAEMON, query
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.jobs.turns import Priority
from photoveil_daemon.store.settings import Strict
from photoveil_daemon.worker import engine_calls

routes = web.RouteTableDef()

_FIELDS = "The form holds `original` and `protected` once each, and `against` once for each other photo."


@routes.post("/api/v1/check")
async def check(request: web.Request) -> web.Response:
    """Multipart, with `original`, `protected`, and `against` once for each other photo, 600 MB in all.

    It answers with a report, without image search.
    """
    daemon = request.app[DAEMON]
    query(request, Strict)
    with daemon.queue.turns.ticket(Priority.USER, most_form_bytes(request)) as ticket:
        await ticket.admitted.wait()
        original, copy, others = await _read_form(request)
        options = replace(await daemon.options(), retrieval="keep")
        report = await daemon.queue.call(engine_calls.check, original, copy, options, others, ticket=ticket)
    return web.json_response(report.to_dict())


async def _read_form(request: web.Request) -> tuple[bytes, bytes, list[tuple[str, bytes]]]:
    pair: dict[str, bytes] = {}
    others: list[tuple[str, bytes]] = []
    async for field, file_name, data in form_photos(request):
        if field == "against":
            others.append((file_name or f"Other photo {len(others) + 1}", data))
            engine_calls.check_count_of_others(len(others))
        elif field in {"original", "protected"} - pair.keys():
            pair[field] = data
        else:
            raise DaemonError("bad_request", _FIELDS)
    if len(pair) < 2:
        raise DaemonError("bad_request", _FIELDS)
    return pair["original"], pair["protected"], others
