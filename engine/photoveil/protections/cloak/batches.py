"""Which faces are cloaked together: a few to each core on a CPU, and those of several photos on a GPU."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import torch

from photoveil.find.plan import Target
from photoveil.progress import Tick
from photoveil.protections.cloak.canvas import Canvases
from photoveil.protections.cloak.growth import Cloak, Wearer, grow
from photoveil.protections.contract import Scene
from photoveil.runtime.parallel import in_turn, side_by_side

ON_A_CORE = 5
"""A larger batch is no quicker a face."""
AT_ONCE = 32
"""Bounds the memory of a GPU's batch, and the size of a request across the split."""


@dataclass(frozen=True, eq=False)
class _Request:
    canvases: Canvases
    wearers: Sequence[Wearer]
    kind: object
    """Equal for requests that `grow` would treat alike."""
    cloaks: Future[list[Cloak]] = field(default_factory=Future)


class _Pool:
    """A request starts at once, without waiting for a fuller batch. Those that arrive meanwhile go next, as one."""

    def __init__(self) -> None:
        self.waiting: list[_Request] = []
        self._busy, self._changed = False, threading.Condition()

    def serve(self, mine: _Request, run: Callable[[Canvases, list[Wearer]], list[Cloak]]) -> list[Cloak]:
        with self._changed:
            self.waiting.append(mine)
            self._changed.wait_for(lambda: mine not in self.waiting or not self._busy)
            batch = self._take(mine) if mine in self.waiting else []
        if batch:
            try:
                wearers = [wearer for request in batch for wearer in request.wearers]
                cloaks = iter(run(Canvases.joined([request.canvases for request in batch]), wearers))
                for request in batch:
                    request.cloaks.set_result([next(cloaks) for _ in request.wearers])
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
            fits = sum(len(request.wearers) for request in (*batch, other)) <= AT_ONCE
            if other is not first and other.kind == first.kind and fits:
                batch.append(other)
        self.waiting, self._busy = [request for request in self.waiting if request not in batch], True
        return batch


POOLS = {"cuda": _Pool()}
"""By type of device."""


def cloak_all(scene: Scene, targets: Sequence[Target]) -> list[Cloak]:
    """The batches do not depend on the number of cores, and each has its own random numbers."""
    assert scene.still
    models, still, device = scene.models, scene.still, torch.device(scene.models.device)
    pool = POOLS.get(device.type)
    by_core = device.type == "cpu" and not pool and not scene.options.split
    batches: list[list[int]] = []
    for strength in dict.fromkeys(target.strength for target in targets):
        rows = [row for row, target in enumerate(targets) if target.strength == strength]
        count = (
            min(len(rows), 2 * math.ceil(len(rows) / (2 * ON_A_CORE))) if by_core else math.ceil(len(rows) / AT_ONCE)
        )
        batches += [batch.tolist() for batch in np.array_split(rows, count)]
    seeds = torch.randint(2**62, (len(batches),), generator=torch.Generator().manual_seed(scene.seed)).tolist()

    def cloak(number: int, tick: Tick) -> list[Cloak]:
        batch, generator = [targets[row] for row in batches[number]], torch.Generator().manual_seed(seeds[number])
        options = replace(scene.options, strength=batch[0].strength)
        canvases = Canvases.cut(still.pixels, [target.face for target in batch], device, scene.sure_faces)
        wearers = [Wearer(target, still) for target in batch]
        if not pool or options.split or options.seed is not None:  # Beside other photos, a seed would not repeat.
            return grow(canvases, wearers, models, options, generator, tick, scene.note)
        tick(0)  # and no more, as cancelling one photo must not end the work for others

        def for_several(faces: Canvases, whose: list[Wearer]) -> list[Cloak]:
            return grow(faces, whose, models, options, generator, lambda _: None, scene.note)

        return pool.serve(_Request(canvases, wearers, (models, options)), for_several)

    cloaks = (side_by_side if by_core else in_turn)(cloak, range(len(batches)), scene.progress)
    by_row = dict(zip(chain(*batches), chain(*cloaks), strict=True))
    return [by_row[row] for row in range(len(targets))]
