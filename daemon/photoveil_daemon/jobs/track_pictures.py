"""A picture of each face in the latest videos, for the editor. They show originals, so they never reach the disk."""

import asyncio
from collections.abc import Sequence

_SECONDS_KEPT = 3600
_MOST_BYTES = 50_000_000


class TrackPictures:
    def __init__(self) -> None:
        self._of_job: dict[str, dict[str, bytes]] = {}

    def keep(self, job: str, pictures: Sequence[bytes]) -> None:
        if pictures:
            while sum(len(one) for kept in self._of_job.values() for one in kept.values()) > _MOST_BYTES:
                del self._of_job[next(iter(self._of_job))]
            self._of_job[job] = {str(index): picture for index, picture in enumerate(pictures)}
            asyncio.get_running_loop().call_later(_SECONDS_KEPT, self._of_job.pop, job, None)

    def get(self, job: str, index: str) -> bytes | None:
        return self._of_job.get(job, {}).get(index)

    def clear(self) -> None:
        self._of_job.clear()
