"""Writes to the local disk that survive a crash. Needs no settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO


@contextmanager
def unnamed_file(folder: Path) -> Iterator[IO[bytes]]:
    """A file for its owner alone, which is removed unless `publish` has given it a name."""
    file = NamedTemporaryFile(dir=folder, suffix=".partial", delete=False)  # noqa: SIM115
    try:
        with file:
            yield file
    finally:
        Path(file.name).unlink(missing_ok=True)


def publish(file: IO[bytes], path: Path, *, replace: bool) -> None:
    """Names a file once all of it is on the disk, so that it survives a power cut as a row does."""
    file.flush()
    os.fsync(file.fileno())
    if replace:
        Path(file.name).replace(path)
    else:
        path.hardlink_to(file.name)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_secret(path: Path, text: str, *, replace: bool = False) -> None:
    """Without `replace`, the first of several processes to write wins."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with unnamed_file(path.parent) as file, suppress(FileExistsError):
        file.write(text.encode())
        publish(file, path, replace=replace)
