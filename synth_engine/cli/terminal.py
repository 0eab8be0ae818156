"""What the commands share: messages, a progress bar, and care for the user's files."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from synth_engine.errors import InputError
from synth_engine.progress import Progress, silent

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(*lines: str) -> None:
    """A result, on standard output."""
    print(*map(_as_text, lines), sep="\n")


def say(*lines: str) -> None:
    """A remark, on standard error."""
    for line in lines:
        print(_as_text(line), file=sys.stderr)


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    with tqdm(total=1, leave=False, bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}") as bar:

        def report(stage: str, done: float) -> None:
            bar.set_description_str(stage, refresh=stage != bar.desc)
            bar.update(done - bar.n)

        yield report


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuses before the work, not after it."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent} to write in.")
    if output.exists() and any(path and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input. Write to another file.")


def _as_text(line: str) -> str:
    """Labels come from files, and must not steer the terminal."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], line)
