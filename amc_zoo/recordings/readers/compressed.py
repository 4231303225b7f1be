"""Compressed files and zip archives, which are unpacked to a temporary directory."""

import tempfile
import zipfile
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma
from pathlib import Path, PurePosixPath
from typing import IO, Any

from amc_zoo.errors import InputError

# Real samples have noise, so only a file that was built to fill the disk exceeds the ratio.
MAX_UNPACKED_BYTES, MAX_RATIO, _MIN_LIMITED_BYTES = 2**36, 200, 2**28
_MAX_MEMBER_COUNT = 64
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
SUFFIXES = (*_OPENERS, ".zip")


class UnpackedFiles:
    """The content of a compressed file, in `directory`. The files are deleted with this object."""

    def __init__(self, path: Path) -> None:
        self._temporary_directory = tempfile.TemporaryDirectory(prefix="amc_zoo-")
        self.directory = Path(self._temporary_directory.name)
        limit = get_unpacked_limit(path)
        for name, member in _open_members(path, limit):
            with member, (self.directory / name).open("xb") as output:
                while chunk := member.read(2**22):
                    validate_unpacked_size(path, output.tell() + len(chunk), limit)
                    output.write(chunk)

    def __del__(self) -> None:
        self._temporary_directory.cleanup()


def get_unpacked_limit(path: Path) -> int:
    """Return the most bytes that a compressed file may unpack to."""
    return min(MAX_UNPACKED_BYTES, max(_MIN_LIMITED_BYTES, MAX_RATIO * path.stat().st_size))


def validate_unpacked_size(path: Path, size: int, limit: int) -> None:
    """Raise `InputError` if `size` exceeds `limit`."""
    if size > limit:
        raise InputError(
            f"{path} unpacks to more than {limit:,} bytes, the limit for its size; unpack or split it first"
        )


def _open_members(path: Path, limit: int) -> Iterator[tuple[str, IO[bytes]]]:
    if opener := _OPENERS.get(path.suffix.lower()):
        yield path.stem, opener(path)
        return
    with zipfile.ZipFile(path) as archive:
        # Only base names are used, so no member can be written outside the directory.
        members = [
            (PurePosixPath(item.filename.replace("\\", "/")).name, item)
            for item in archive.infolist()
            if not item.is_dir()
        ]
        members = [(name, item) for name, item in members if name and not name.startswith(".") and ":" not in name]
        if len(members) > _MAX_MEMBER_COUNT or len(dict(members)) < len(members):
            raise InputError(f"{path} holds several recordings; unpack it, and pass the directory")
        validate_unpacked_size(path, sum(item.file_size for _, item in members), limit)
        yield from ((name, archive.open(item)) for name, item in members)
