"""Writes to the local disk that survive a crash. Needs no settings."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile


def write_secret(path: Path, text: str, *, replace: bool = False) -> None:
    """Whole or absent, and for its owner alone. Without `replace`, the first writer wins."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=path.parent, delete=not replace) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
        if replace:
            Path(file.name).replace(path)
        else:
            with suppress(FileExistsError):
                os.link(file.name, path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Makes a new name survive a power cut, as the database row that refers to it will."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
