"""Routes for the history and the queue."""

import asyncio
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field

from photoveil_daemon.api.context import DAEMON, OWNER, WATCHES, allow, query
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.history import Job, Selection
from photoveil_daemon.store.history.export import as_csv, as_json
from photoveil_daemon.watching import decisions
from photoveil_daemon.watching.present import Present, PresentFilter

routes = web.RouteTableDef()


class PageQuery(PresentFilter):
    limit: Annotated[int, Field(ge=0, le=500)] = 50
    offset: Annotated[int, Field(ge=0, lt=2**63)] = 0


class ExportQuery(PresentFilter):
    format: Literal["csv", "json"] = "csv"


class SeriesQuery(PresentFilter):
    points: Annotated[int, Field(ge=1, le=1000)] = 60


@routes.get("/api/v1/jobs")
@allow("extension")
async def list_jobs(request: web.Request) -> web.Response:
    """`{jobs, total}`: finished jobs, newest first. Takes filters, `limit` (50, at most 500) and `offset`."""
    history, asked, owner = request.app[DAEMON].history, query(request, PageQuery), request[OWNER]
    selection = await _select(request, asked)
    jobs = await asyncio.to_thread(history.page, selection, asked.limit, asked.offset, owner)
    jobs = await asyncio.to_thread(lambda: [_with_file(request, job) for job in jobs])
    return web.json_response({"jobs": jobs, "total": await asyncio.to_thread(history.count, selection, owner)})


@routes.delete("/api/v1/jobs")
async def clear(request: web.Request) -> web.Response:
    """Takes filters, and answers `{deleted}`."""
    daemon = request.app[DAEMON]
    deleted = await asyncio.to_thread(daemon.history.clear, await _select(request, query(request, PresentFilter)))
    daemon.queue.pictures.clear()
    daemon.events.publish("jobs")
    return web.json_response({"deleted": deleted})


@routes.get("/api/v1/jobs/export", allow_head=False)
async def export(request: web.Request) -> web.StreamResponse:
    """Takes filters and `format`, `csv` or `json`."""
    asked = query(request, ExportQuery)
    write, kind = (as_csv, "text/csv; charset=utf-8") if asked.format == "csv" else (as_json, "application/json")
    lines = write(_present(request).of_each(request.app[DAEMON].history.all(await _select(request, asked))))
    saved_as = f'attachment; filename="photoveil-history.{asked.format}"'
    response = web.StreamResponse(headers={"Content-Type": kind, "Content-Disposition": saved_as})
    await response.prepare(request)
    while piece := await asyncio.to_thread(b"".join, islice(lines, 200)):
        await response.write(piece)
    return response


@routes.get("/api/v1/jobs/series")
async def series(request: web.Request) -> web.Response:
    """Takes filters and `points` (60).

    `{step, points: [{time, jobs, protected, partial, failed, similarity_before, similarity, ssim, psnr}]}`; the scores
    are means.
    """
    asked = query(request, SeriesQuery)
    selection = await _select(request, asked)
    return web.json_response(await asyncio.to_thread(request.app[DAEMON].history.series, selection, asked.points))


@routes.get("/api/v1/jobs/{id}")
@allow("extension")
async def show(request: web.Request) -> web.Response:
    """One job, in any state."""
    return web.json_response(await asyncio.to_thread(_with_file, request, await _find(request)))


@routes.get("/api/v1/jobs/{id}/faces/{index}")
@allow("extension")
async def face(request: web.Request) -> web.Response:
    """A JPEG of a video's original face, for an hour."""
    picture = request.app[DAEMON].queue.pictures.get((await _find(request))["id"], request.match_info["index"])
    if picture is None:
        raise DaemonError("not_found", "There is no picture of this face. Those of a video are kept for an hour.")
    return web.Response(body=picture, content_type="image/jpeg")


@routes.post("/api/v1/jobs/{id}/cancel")
@allow("extension")
async def cancel(request: web.Request) -> web.Response:
    """The job's request answers `cancelled`."""
    if not request.app[DAEMON].queue.cancel((await _find(request))["id"]):
        raise DaemonError("conflict", "This job has ended already.")
    return web.json_response({})


@routes.post("/api/v1/jobs/{id}/retry")
async def retry(request: web.Request) -> web.Response:
    """Queues a watched file again."""
    job, watches = await _find(request), request.app[WATCHES]
    if job["state"] != "done":
        raise DaemonError("conflict", "This job has not ended yet.")
    if job["source"] != "folder":
        raise DaemonError("conflict", "Photoveil keeps no copy of this photo. Send it again.")
    file = await asyncio.to_thread(lambda: watches.store.of_job(job["id"]) or watches.store.at(Path(job["input"])))
    if file is None:
        raise DaemonError("not_found", f"{job['input']} is not in a watched folder any more.")
    await asyncio.to_thread(decisions.retry, watches.store, file)
    watches.rescan()
    return web.json_response({})


@routes.get("/api/v1/queue")
async def show_queue(request: web.Request) -> web.Response:
    """`{paused, jobs}`.

    Uploads and the page go first, then the API and commands, then folders. Videos run beside photos. Past 256 waiting
    jobs of one priority, a new one gets `busy`. Uploads are not kept through a restart.
    """
    queue = request.app[DAEMON].queue
    return web.json_response({"paused": queue.turns.paused, "jobs": queue.jobs()})


@routes.post("/api/v1/queue/{action:pause|resume}")
async def pause(request: web.Request) -> web.StreamResponse:
    """For folder work only. A pause outlasts a restart."""
    request.app[DAEMON].queue.pause(request.match_info["action"] == "pause")
    return await show_queue(request)


async def _find(request: web.Request) -> Job:
    daemon, id, owner = request.app[DAEMON], request.match_info["id"], request[OWNER]
    job = daemon.queue.get(id, owner) or await asyncio.to_thread(daemon.history.get, id, owner)
    if job is None:
        raise DaemonError("not_found", "There is no such job.")
    return job


def _present(request: web.Request) -> Present:
    return Present(request.app[DAEMON].home, request.app[DAEMON].history, request.app[WATCHES].store)


async def _select(request: web.Request, asked: PresentFilter) -> Selection:
    return await asyncio.to_thread(_present(request).select, asked)


def _with_file(request: web.Request, job: Job) -> Job:
    """The job as of now, and its watched file, on which the user can decide."""
    present = _present(request)
    job = present.of(job, file := present.file_of(job))
    if job["source"] != "folder":
        return job
    return job | {"file": file and file.to_dict() | {"renamed": str(file.path) != job["input"]}}
