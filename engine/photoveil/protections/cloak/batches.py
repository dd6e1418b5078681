"""Which faces are searched together: a few to each core on a CPU, and those of several photos on a GPU."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from photoveil.find.plan import Target
from photoveil.options import Person
from photoveil.protections.cloak.canvas import Canvases
from photoveil.protections.cloak.search import search
from photoveil.protections.contract import Scene
from photoveil.runtime.parallel import Tick, in_turn, side_by_side

ON_A_CORE = 5
"""A larger batch is no quicker a face."""
AT_ONCE = 32
"""Bounds the memory of a GPU's batch, and the size of a request across the split."""


@dataclass(frozen=True, eq=False)
class _Request:
    canvases: Canvases
    people: Sequence[Person | None]
    kind: object
    """Equal for requests that `search` would treat alike."""
    cloaks: Future[Tensor] = field(default_factory=Future)


class _Pool:
    """Requests that arrive during a search are searched as one after it. Nobody waits for company."""

    def __init__(self) -> None:
        self.waiting: list[_Request] = []
        self._busy, self._changed = False, threading.Condition()

    def serve(self, mine: _Request, run: Callable[[Canvases, list[Person | None]], Tensor]) -> Tensor:
        with self._changed:
            self.waiting.append(mine)
            self._changed.wait_for(lambda: mine not in self.waiting or not self._busy)
            batch = self._take(mine) if mine in self.waiting else []
        if batch:
            try:
                people = [person for request in batch for person in request.people]
                cloaks = run(Canvases.joined([request.canvases for request in batch]), people)
                for request, own in zip(batch, cloaks.split([len(each.people) for each in batch]), strict=True):
                    request.cloaks.set_result(own)
            except BaseException as error:
                for request in batch:
                    request.cloaks.set_exception(error)
            finally:
                with self._changed:
                    self._busy = False
                    self._changed.notify_all()
        return mine.cloaks.result()

    def _take(self, first: _Request) -> list[_Request]:
        batch = [first]
        for other in self.waiting:
            fits = sum(len(request.people) for request in (*batch, other)) <= AT_ONCE
            if other is not first and other.kind == first.kind and fits:
                batch.append(other)
        self.waiting, self._busy = [request for request in self.waiting if request not in batch], True
        return batch


POOLS = {"cuda": _Pool()}
"""By type of device."""


def cloak_all(scene: Scene, targets: Sequence[Target]) -> list[Tensor]:
    """Each face's cloak. The batches do not depend on the number of cores, and each has its own random numbers."""
    models, options, warn = scene.models, scene.options, scene.warn
    if not targets:
        return []
    pool = POOLS.get(models.device.type)
    by_core = models.device.type == "cpu" and not pool and not options.split
    count = len(targets)
    count = min(count, 2 * math.ceil(count / (2 * ON_A_CORE))) if by_core else math.ceil(count / AT_ONCE)
    seeds = torch.randint(2**62, (count,), generator=torch.Generator().manual_seed(scene.seed)).tolist()

    def cloak(number: int, tick: Tick) -> Tensor:
        batch = [targets[row] for row in np.array_split(range(len(targets)), count)[number]]
        canvases = Canvases.cut(scene.pixels, [target.face for target in batch], models.device)
        people, chance = [target.person for target in batch], torch.Generator().manual_seed(seeds[number])
        if not pool or options.split or options.seed is not None:  # In company, a seed would not repeat its cloak.
            return search(canvases, people, models, options, chance, tick, warn)
        tick(0)  # and no more, as cancelling one photo must not end the search of others
        request = _Request(canvases, people, (models, options))
        return pool.serve(request, lambda faces, who: search(faces, who, models, options, chance, lambda _: None, warn))

    batches = (side_by_side if by_core else in_turn)(cloak, range(count), scene.progress)
    return [each for cloaks in batches for each in cloaks]
