"""How many sweeps each step gets. The run and its estimate both follow these numbers."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from synth_engine.margins.run_settings import Sampling

# IPF may spend this many factor cells, over all its sweeps.
FIT_WORK = 300_000_000
BLOCK_ROWS = 100_000
MOST_BLOCKS = 16


def most_sweeps(sweep_work: int, exact: bool) -> int:
    """A fit that only starts the records off need not be polished."""
    return min(max(FIT_WORK // sweep_work, 40), 1000) if exact else 40


@dataclass(frozen=True)
class Schedule:
    """The stiffness of each Gibbs sweep: 1 pulls a count about as hard as sampling scatters it."""

    # Blocks of rows take these sweeps apart from each other, and so on any number of cores.
    apart: tuple[float, ...] = ()
    # All the rows of a copy then take these together, which settles the small cells.
    together: tuple[float, ...] = ()
    # After the records are drawn again with replacement, these part the duplicates.
    resampled: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.apart) + len(self.together) + len(self.resampled)


def schedule_for(sampling: Sampling, exact: bool) -> Schedule:
    """`exact` says that the model holds every table and rule, so its draws need no mending."""
    multinomial = sampling == Sampling.MULTINOMIAL
    if exact and multinomial:
        return Schedule()
    apart = _rising(1, 8, 4) if exact else _rising(0.5, 4, 24)
    return Schedule(apart, _rising(8, 3000, 8), _rising(4, 100, 4) if multinomial else ())


def blocks_of(rows: int) -> list[range]:
    """A power of two of them, which shares out evenly over the usual numbers of cores."""
    count = min(1 << max(rows // BLOCK_ROWS, 1).bit_length() - 1, MOST_BLOCKS)
    return [range(*ends) for ends in pairwise(rows * part // count for part in range(count + 1))]


def _rising(first: float, last: float, sweeps: int) -> tuple[float, ...]:
    return tuple(np.geomspace(first, last, sweeps).tolist())
