"""A store in a folder."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from django.core.files.storage import FileSystemStorage

from cmweb.stores.disk import sync_folder

SCRATCH = ".scratch"


class LocalStore(FileSystemStorage):
    @contextmanager
    def scratch(self) -> Iterator[IO[bytes]]:
        # Inside the store, because a rename is atomic only within one file system.
        folder = Path(self.path(SCRATCH))
        folder.mkdir(parents=True, exist_ok=True)
        file = NamedTemporaryFile(dir=folder, delete=False)  # noqa: SIM115
        try:
            with file:
                yield file
        finally:
            Path(file.name).unlink(missing_ok=True)

    def keep(self, scratch: IO[bytes], name: str) -> None:
        scratch.flush()
        os.fsync(scratch.fileno())
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        Path(scratch.name).replace(path)
        sync_folder(path.parent)

    def reading(self, name: str) -> IO[bytes]:
        return Path(self.path(name)).open("rb")

    def names(self, folder: str = "") -> list[str]:
        return sorted(
            path.relative_to(self.location).as_posix()
            for path in Path(self.path(folder)).rglob("*")
            if path.is_file() and path.parent.name != SCRATCH
        )

    def clear_scratch(self, older_than: float) -> None:
        """Removes what killed processes left half written."""
        for path in Path(self.path(SCRATCH)).glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > older_than:
                    path.unlink()
