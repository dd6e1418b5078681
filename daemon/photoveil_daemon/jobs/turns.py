"""Who may hold a photo in memory, and who has a worker next."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from enum import IntEnum

from photoveil_daemon.errors import DaemonError

MOST_WAITING = 256
"""For each priority, so that a flood of scripts cannot keep an upload out."""
MOST_BYTES = 250_000_000
"""Of files in memory, for each priority. The others wait unread."""


class Priority(IntEnum):
    USER = 0
    SCRIPT = 1
    FOLDER = 2


@dataclass(eq=False)
class Ticket:
    priority: Priority
    size: int = 0
    video: bool = False
    admitted: asyncio.Event = field(default_factory=asyncio.Event)
    ready: bool = False
    called: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def line(self) -> Priority | None:
        """Photos wait in one line. A video may take hours, so it holds up only later videos of its own priority."""
        return self.priority if self.video else None


class Turns:
    def __init__(self, paused: bool = False, width: int = 1) -> None:
        """`width` is how many photos may have their turn at once."""
        self.paused, self.width = paused, width
        self._tickets: list[Ticket] = []
        self._current: list[Ticket] = []

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self._advance()

    @contextmanager
    def ticket(self, priority: Priority, size: int = 0) -> Iterator[Ticket]:
        """A place in the queue. Its holder awaits `admitted` before it reads `size` bytes."""
        if priority != Priority.FOLDER and sum(other.priority == priority for other in self._tickets) >= MOST_WAITING:
            raise DaemonError("busy", f"{MOST_WAITING} files are waiting already. Try again in a moment.")
        ticket = Ticket(priority, size)
        self._tickets.append(ticket)
        try:
            self._advance()
            yield ticket
        finally:
            self._tickets.remove(ticket)
            self._advance()

    @asynccontextmanager
    async def turn(self, ticket: Ticket) -> AsyncIterator[None]:
        ticket.ready = True
        try:
            self._advance()
            await ticket.called.wait()
            yield
        finally:
            ticket.ready = False
            if ticket in self._current:
                self._current.remove(ticket)
            self._advance()

    def _advance(self) -> None:
        ahead: Counter[Priority] = Counter()
        for ticket in sorted(self._tickets, key=lambda ticket: ticket.priority):
            if self.paused and ticket.priority == Priority.FOLDER:
                break
            if not ahead[ticket.priority] or ahead[ticket.priority] + ticket.size <= MOST_BYTES:
                ticket.admitted.set()
            ahead[ticket.priority] += ticket.size
            if ticket.ready and ticket not in self._current and self._has_room_for(ticket):
                self._current.append(ticket)
                ticket.called.set()

    def _has_room_for(self, ticket: Ticket) -> bool:
        taken = sum(other.line == ticket.line for other in self._current)
        return taken < (1 if ticket.video else self.width)
