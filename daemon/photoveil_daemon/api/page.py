"""Serves the page's files. They hold no data, so they need no token."""

from pathlib import Path

from aiohttp import web

from photoveil_daemon.api.context import allow

routes = web.RouteTableDef()

_WEB = Path(__file__).parent.parent / "web"


@routes.get("/{name:(?!api/).*}")
@allow("public")
async def file(request: web.Request) -> web.FileResponse:
    # Looked up and never joined, so that no name leads outside the folder.
    files = {path.relative_to(_WEB).as_posix(): path for path in _WEB.rglob("*.*")}
    if path := files.get(request.match_info["name"] or "index.html"):
        return web.FileResponse(path)
    raise web.HTTPNotFound
