"""All writes go through here: they are atomic, and replace only output that is provably ours and unchanged.

The proof is a checksum of the content, stored in the output itself.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from amc_zoo.errors import InputError

CHECKSUM_PLACEHOLDER = "amc_zoo-sha256:" + "0" * 64
_CHECKSUM_PATTERN = re.compile(r"amc_zoo-sha256:[0-9a-f]{64}")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a staging path for a file or directory, and move it to `path` if the block succeeds.

    A symbolic link is followed, and the mode of what is replaced is kept.
    """
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".staged-") as directory:
        staging_path = Path(directory, path.name)
        yield staging_path
        if path.exists():
            shutil.copymode(path, staging_path)
        if staging_path.is_dir() and path.is_dir():
            path.rename(Path(directory, ".replaced"))
        staging_path.replace(path)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with write_atomically(path) as staging_path:
        staging_path.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: Any) -> None:
    """Write indented JSON atomically."""
    write_text(path, json.dumps(value, indent=2) + "\n")


def read_json(path: Path) -> Any:
    """Read JSON, or raise `InputError`."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is corrupt: {error}") from error


def compute_checksum(content: bytes | Path, excluded: Path | None = None) -> str:
    """Compute the SHA-256 of bytes, a file, or the names and contents of all but `excluded` in a directory."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    if content.is_dir():
        paths = sorted(path for path in content.rglob("*") if path != excluded and not path.is_dir())
        return compute_checksum(
            repr([(path.relative_to(content).parts, compute_checksum(path)) for path in paths]).encode()
        )
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal_text(text: str) -> str:
    """Replace `CHECKSUM_PLACEHOLDER` in `text` with the checksum of `text`."""
    return text.replace(CHECKSUM_PLACEHOLDER, CHECKSUM_PLACEHOLDER[:-64] + compute_checksum(text.encode()))


def is_sealed_text(path: Path) -> bool:
    """Return whether a file is an unchanged result of `seal_text`."""
    text = path.read_text("utf-8")
    return bool(_CHECKSUM_PATTERN.search(text)) and seal_text(_CHECKSUM_PATTERN.sub(CHECKSUM_PLACEHOLDER, text)) == text


def validate_replaceable(path: Path, is_unchanged: Callable[[Path], bool], overwrite: bool) -> None:
    """Raise `InputError` if `path` exists, unless `overwrite` is set or `is_unchanged` verifies its checksum."""
    if overwrite or not path.exists():
        return
    try:
        is_replaceable = is_unchanged(path)
    except ValueError, OSError, LookupError, TypeError:
        is_replaceable = False
    if not is_replaceable:
        raise InputError(
            f"{path} exists, and is not unchanged output of amc-zoo; choose another path, or add --overwrite"
        )


class TrackedDirectory:
    """Writes files that cannot hold their own checksum. An empty file in `.checksums` is named after each."""

    def __init__(self, directory: Path, overwrite: bool) -> None:
        self.directory, self.overwrite = directory, overwrite

    def validate_replaceable(self, name: str) -> None:
        """Raise `InputError` if the file `name` exists and may not be replaced."""
        validate_replaceable(self.directory / name, lambda path: self._get_marker(path).exists(), self.overwrite)

    @contextmanager
    def write_file(self, name: str) -> Iterator[Path]:
        """As `write_atomically`."""
        self.validate_replaceable(name)
        with write_atomically(self.directory / name) as staging_path:
            yield staging_path
            write_text(self._get_marker(staging_path), "")

    def _get_marker(self, path: Path) -> Path:
        return self.directory / ".checksums" / compute_checksum(path)


def validate_resume_settings(path: Path, settings: dict[str, Any], advice: str) -> None:
    """Store the settings of resumable work, or raise `InputError` if they differ from the stored ones."""
    if not path.exists():
        write_json(path, settings)
        return
    stored, settings = read_json(path), json.loads(json.dumps(settings))
    stored = stored if isinstance(stored, dict) else {}
    if changed := [key for key in {**stored, **settings} if stored.get(key) != settings.get(key)]:
        raise InputError(f"{path.parent} has unfinished work with a different {', '.join(changed)}; {advice}")
