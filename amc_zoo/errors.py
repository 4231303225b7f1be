"""The exception for invalid input."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# The last is NumPy's message for a short write, which has no errno.
_STORAGE_ERROR = re.compile(r"No space left|Disk quota exceeded|File too large|\d+ requested and \d+ written")


class InputError(ValueError):
    """Invalid input from the user. The command line prints it as one line, with no traceback."""


def format_error(error: Exception) -> str:
    """Format an exception as the single line that the command line prints."""
    return f"amc-zoo: {' '.join(str(error).split())}"


def find_entry[Entry](registry: Mapping[str, Entry], name: str, kind: str) -> Entry:
    """Return `registry[name]`, or raise an `InputError` that lists the valid names of this `kind`."""
    if name not in registry:
        raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(registry)}")
    return registry[name]


@contextmanager
def report_read_errors(name: object) -> Iterator[None]:
    """Convert whatever a parser raises on the file `name` to an `InputError`."""
    try:
        yield
    except InputError, ImportError:
        raise
    except Exception as error:
        if isinstance(error, PermissionError | BrokenPipeError | ChildProcessError) or is_storage_error(error):
            raise
        raise InputError(f"{name} is truncated, corrupt or not of the format that its name states ({error})") from error


def is_storage_error(error: Exception) -> bool:
    """Return whether a write failed for lack of space. TensorFlow and h5py report that only in their messages."""
    return bool(_STORAGE_ERROR.search(str(error)))
