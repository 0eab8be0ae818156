"""The published choices that, with the margins and a seed, decide the synthetic records."""

import hashlib
from enum import StrEnum

from pydantic import Field

from synth_engine.margins.variables import Frozen


class Targets(StrEnum):
    RECONCILED = "reconciled"
    ADJUSTED = "adjusted"
    COARSENED = "coarsened"


class Sampling(StrEnum):
    BALANCED = "balanced"
    MULTINOMIAL = "multinomial"


class RunSettings(Frozen):
    targets: Targets = Targets.RECONCILED
    sampling: Sampling = Sampling.BALANCED
    scale: float = Field(1, gt=0, description="Rows, as a multiple of the banded total's lower end")
    copies: int = Field(1, ge=1, le=20)


def seed_for(source: str | int, copy: int) -> int:
    """The seed of copy 1, 2, …, from a fingerprint or from a seed that the user gave."""
    digest = hashlib.sha256(f"{source}:{copy}".encode()).digest()
    # Six bytes stay exact in every JSON reader.
    return int.from_bytes(digest[:6])
