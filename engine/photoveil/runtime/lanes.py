"""Independent work side by side. Small nets use two cores far better as two tasks than as one task on two threads."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import torch

Item = TypeVar("Item")
First = TypeVar("First")
Second = TypeVar("Second")
Tick = Callable[[float], None]
"""Is told the share done. It raises to end the work."""

single_file = threading.Event()
"""Set once the process uses a device that only one thread may drive."""
_here = threading.local()


def in_turn(work: Callable[[Item, Tick], First], items: Sequence[Item], progress: Tick) -> list[First]:
    """`work(item, tick)` for each item, on this thread."""

    def tick_of(index: int) -> Tick:
        return lambda share: progress((index + share) / len(items))

    return [work(item, tick_of(index)) for index, item in enumerate(items)]


def side_by_side(work: Callable[[Item, Tick], First], items: Sequence[Item], progress: Tick) -> list[First]:
    """The same, with this thread's cores shared out. `progress` is still called on this thread.

    The threads are new, so that they have the caller's priority. None outlives the call.
    """
    cores, grad = torch.get_num_threads(), torch.is_grad_enabled()
    lanes = min(cores + getattr(_here, "lent", 0), len(items))
    each = max(1, cores // max(1, lanes))
    if lanes < 2 or single_file.is_set():
        return in_turn(work, items, progress)
    news: queue.SimpleQueue[tuple[int, float | None]] = queue.SimpleQueue()
    stopped = threading.Event()

    def run(index: int) -> First:
        def tick(share: float) -> None:
            if stopped.is_set():
                raise CancelledError
            news.put((index, share))

        if torch.get_num_threads() != each:  # Asking first matters: a thread's first use resets the count.
            torch.set_num_threads(each)
        with torch.set_grad_enabled(grad):
            return work(items[index], tick)

    pool, shares = ThreadPoolExecutor(lanes), [0.0] * len(items)
    results: dict[int, First] = {}
    try:
        futures = [pool.submit(run, index) for index in range(len(items))]
        for index, future in enumerate(futures):
            future.add_done_callback(lambda _, index=index: news.put((index, None)))  # type: ignore[misc]
        while len(results) < len(items):
            index, share = news.get()
            if share is None:
                results[index] = futures[index].result()
            elif share > shares[index]:
                shares[index] = share
                progress(sum(shares) / len(items))
        return [results[index] for index in range(len(items))]
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # The last count set is also what later threads start with.


def all_of(tasks: Sequence[Callable[[], First]]) -> list[First]:
    return side_by_side(lambda task, _: task(), tasks, lambda _: None)


def both(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    tasks: list[Callable[[], Any]] = [first, second]
    one, other = all_of(tasks)
    return one, other


def meanwhile(main: Callable[[], object], other: Callable[[Tick], First], progress: Tick) -> First:
    """`main` on this thread, and `other` on a core beside it. `progress` hears of `other` once `main` is done.

    `main` may still open a lane for that core, so that it is not left idle when `other` ends first.
    """
    cores, grad = torch.get_num_threads(), torch.is_grad_enabled()
    if cores < 2 or single_file.is_set():
        main()
        return other(progress)
    stopped, shares = threading.Event(), [0.0]

    def tick(share: float) -> None:
        if stopped.is_set():
            raise CancelledError
        shares.append(share)

    def run() -> First:
        if torch.get_num_threads() != 1:
            torch.set_num_threads(1)
        with torch.set_grad_enabled(grad):
            return other(tick)

    pool = ThreadPoolExecutor(1)
    try:
        torch.set_num_threads(cores - 1)
        future, _here.lent = pool.submit(run), 1
        main()
        progress(shares[-1])
        while not wait([future], 0.1).done:
            progress(shares[-1])
        return future.result()
    finally:
        stopped.set()
        pool.shutdown()
        _here.lent = 0
        torch.set_num_threads(cores)
