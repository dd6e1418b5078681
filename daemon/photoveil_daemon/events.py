"""Tells listeners which topics changed. A slow listener gets each topic once, so nothing piles up."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager


class Changes:
    def __init__(self) -> None:
        self._topics: set[str] = set()
        self._any = asyncio.Event()

    def add(self, topics: tuple[str, ...]) -> None:
        self._topics.update(topics)
        self._any.set()

    async def next(self) -> set[str]:
        await self._any.wait()
        self._any.clear()
        topics, self._topics = self._topics, set()
        return topics


class Events:
    """For use on the event loop only."""

    def __init__(self) -> None:
        self._listeners: set[Changes] = set()

    def publish(self, *topics: str) -> None:
        for listener in self._listeners:
            listener.add(topics)

    @contextmanager
    def listen(self) -> Iterator[Changes]:
        changes = Changes()
        self._listeners.add(changes)
        try:
            yield changes
        finally:
            self._listeners.remove(changes)
