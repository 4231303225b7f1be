"""Deferred handling of Ctrl-C and SIGTERM, for work that has results to flush."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def defer_termination(request_stop: Callable[[], None]) -> Iterator[None]:
    """Call `request_stop` on the first SIGINT or SIGTERM, and deliver that signal once the block has ended.

    A second signal is delivered at once.
    """
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    received: list[int] = []

    def restore_handlers() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def handle_signal(number: int, _: object) -> None:
        received.append(number)
        restore_handlers()
        request_stop()

    for number, handler in handlers.items():
        if handler is not signal.SIG_IGN:  # as SIGINT is in a shell's background job
            signal.signal(number, handle_signal)
    try:
        yield
    finally:
        restore_handlers()
    if received:
        signal.raise_signal(received[0])
