"""A file as the body of a request or an answer. A photo is held in memory, and a video streams from and to disk."""

import asyncio
import hashlib
import io
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from aiohttp import web

from photoveil.media.image import MAX_BYTES
from photoveil.media.video import HEAD_BYTES, check_seconds, check_video_bytes, video_format
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.movie_length import movie_seconds
from photoveil_daemon.files.replace import PIECE_BYTES, Content, OnDisk, stamp_at
from photoveil_daemon.files.scratch import Scratch
from photoveil_daemon.worker.supervisor import cancellation

_SECONDS_OF_STALL = 60
_SECONDS_TO_SHOW_A_VIDEO = 1


class Body:
    def __init__(self, request: web.Request) -> None:
        self._request, self._head = request, b""

    async def weigh(self) -> int:
        """At most how many bytes of memory it will take. What is past the limits is refused before it is sent."""
        size = self._request.content_length
        if size is None or size <= MAX_BYTES:
            return MAX_BYTES if size is None else size
        check_video_bytes(size)
        with suppress(TimeoutError):
            async with asyncio.timeout(
                None if self._request.content_type.startswith("video/") else _SECONDS_TO_SHOW_A_VIDEO
            ):
                if await self._is_video():
                    return 0
        raise _too_large()

    async def read(self, scratch: Scratch, progress: Callable[[float], None] = lambda _: None) -> Content:
        return await self._video(scratch, progress) if await self._is_video() else await self.photo()

    async def photo(self) -> bytes:
        pieces, size = [], 0
        async for piece in self._pieces():
            if (size := size + len(piece)) > MAX_BYTES:
                raise _too_large()
            pieces.append(piece)
        return await asyncio.to_thread(b"".join, pieces)

    async def _video(self, scratch: Scratch, progress: Callable[[float], None]) -> OnDisk:
        check_seconds(movie_seconds(io.BytesIO(self._head)))
        announced, hasher, size = self._request.content_length or 0, hashlib.sha256(), 0
        path = scratch.new(2 * announced)  # for its result too
        with path.open("xb") as file:
            async for piece in self._pieces():
                check_video_bytes(size := size + len(piece))
                await asyncio.gather(asyncio.to_thread(file.write, piece), asyncio.to_thread(hasher.update, piece))
                progress(size / announced if size <= announced else 0)
        return OnDisk(path, hasher.hexdigest(), size, stamp_at(path))

    async def _is_video(self) -> bool:
        self._head = self._head or await self._next(HEAD_BYTES)
        return bool(video_format(self._head))

    async def _pieces(self) -> AsyncIterator[bytes]:
        yield self._head
        while piece := await self._next(PIECE_BYTES):
            yield piece

    async def _next(self, size: int) -> bytes:
        """Shorter only at the end."""
        if self._request.content_type.startswith("multipart/"):
            raise DaemonError("bad_request", "Send the image itself as the body, not a form.")
        pieces = []
        try:
            while size and (piece := await asyncio.wait_for(self._request.content.read(size), _SECONDS_OF_STALL)):
                pieces.append(piece)
                size -= len(piece)
        except ConnectionError:
            raise cancellation() from None
        except (TimeoutError, web.RequestPayloadError):
            raise DaemonError("bad_request", "The file did not arrive in full.") from None
        return b"".join(pieces)


async def answer_with(request: web.Request, content: Content, headers: dict[str, str]) -> web.StreamResponse:
    """A video has been sent when this returns, so that its file can go."""
    if isinstance(content, bytes):
        # As a file it is sent in pieces, and the event loop never copies all of it at once.
        return web.Response(body=io.BytesIO(content), headers=headers)
    response = web.StreamResponse(headers=headers | {"Content-Length": str(len(content))})
    with content.path.open("rb") as file, suppress(ConnectionError):
        await response.prepare(request)
        while piece := await asyncio.to_thread(file.read, PIECE_BYTES):
            await asyncio.wait_for(response.write(piece), _SECONDS_OF_STALL)
    return response


def _too_large() -> DaemonError:
    limit = f"the limit of {MAX_BYTES // 1_000_000} MB"
    return DaemonError("too_large", f"The file is larger than {limit}, and is no video that Photoveil reads.")
