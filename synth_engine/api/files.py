"""Reads margins.json, and writes files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from synth_engine.margins.document import dump_margins, fingerprint, load_margins
from synth_engine.margins.tables import Margins

FilePath = str | os.PathLike[str]


def read_margins(source: Margins | FilePath) -> Margins:
    return source if isinstance(source, Margins) else load_margins(Path(source).read_bytes())


def write_margins(margins: Margins, path: FilePath) -> str:
    """Returns the fingerprint."""
    content = dump_margins(margins)
    with replacing(path) as stream:
        stream.write(content)
    return fingerprint(content)


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A failure leaves any earlier file as it was. A pipe or device is written directly."""
    if Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
