"""Overlap the Arrow and NumPy calls of an import, which release the GIL."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_COUNT = 2


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield ``function(item)`` in order. Only a few items are read ahead, to bound the memory."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(_THREAD_COUNT, "csb-import") as executor:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > _THREAD_COUNT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
