"""A process pool whose workers never outlive their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from typing import Literal


@contextmanager
def open_process_pool(
    worker_count: int, start_method: Literal["fork", "spawn"], initialise: Callable[[], None]
) -> Iterator[ProcessPoolExecutor]:
    """Yield a pool whose workers each call `initialise` first.

    After an error in the block, pending tasks are cancelled and running ones finish. Ctrl-C, or the end of this
    process by any signal, ends the workers at once.

    Raises:
        ChildProcessError: if a worker was killed or crashed.
    """
    # `terminate_workers` would miss a worker that was being started when Ctrl-C arrived.
    stop_reader, stop_writer = multiprocessing.Pipe(duplex=False)
    context = multiprocessing.get_context(start_method)
    pool = ProcessPoolExecutor(worker_count, context, _start_worker, (stop_reader, initialise))
    try:
        yield pool
    except BrokenProcessPool as error:
        raise ChildProcessError(
            f"one of {worker_count} worker processes was killed or crashed, possibly for lack of memory; "
            "repeat the command with more free memory or fewer processes"
        ) from error
    except KeyboardInterrupt:
        stop_writer.send_bytes(b"stop")
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        stop_reader.close()
        stop_writer.close()


def _start_worker(stop_reader: Connection, initialise: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C; an idle worker would print a traceback
    threading.Thread(target=_exit_with_parent, args=(stop_reader,), daemon=True).start()
    initialise()


def _exit_with_parent(stop_reader: Connection) -> None:
    parent = multiprocessing.parent_process()
    assert parent
    wait([parent.sentinel, stop_reader])
    os._exit(1)
