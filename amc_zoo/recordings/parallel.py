"""Work on recordings in forked processes, which inherit the open files and models that cannot be pickled."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from amc_zoo.process_pool import open_process_pool

_MAX_WORKER_COUNT = 8
_worker_function: Callable[[Any], Any] | None = None


def map_in_processes[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`, on all cores. It is serial in a worker, off Linux, and with TensorFlow, whose threads cannot fork."""
    worker_count = min(os.process_cpu_count() or 1, len(items), _MAX_WORKER_COUNT)
    if worker_count < 2 or _worker_function or sys.platform != "linux" or "tensorflow" in sys.modules:
        yield from map(function, items)
        return
    with open_process_pool(worker_count, "fork", partial(_set_function, function)) as pool:
        yield from pool.map(_call_function, items, buffersize=2 * worker_count)


def _set_function(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function


def _call_function(item: Any) -> Any:
    assert _worker_function
    return _worker_function(item)
