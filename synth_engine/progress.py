"""How long work reports on itself, and how a caller stops it."""

from collections.abc import Callable

# Called with a stage and the share of the whole work that is done. It stops the work by raising.
# A stage is fixed wording, never a name or value from the data, because it is stored in the clear.
Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    """For callers that want no reports."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """Lets a step report from 0 to 1 while it fills `start` to `end` of the whole."""
    return lambda stage, done: progress(stage, start + (end - start) * done)
