"""How many sweeps each step gets. The run and its estimate both follow these numbers."""

from dataclasses import dataclass
from itertools import pairwise
from math import inf, isqrt

from synth_engine.margins.run_settings import Sampling

# IPF may spend this many factor cells, over all its sweeps.
FIT_WORK = 300_000_000
BLOCK_ROWS = 100_000
MOST_BLOCKS = 16
WINDOW_ROWS = 400_000
MOST_WINDOWS = 8
# Low at first, because the way into one band may lead through the outside of another.
WALLS = (1, 2, 4, 8, inf)
OFFERS = 30


def most_sweeps(sweep_work: int, exact: bool) -> int:
    """A fit that only starts the records off need not be polished."""
    return min(max(FIT_WORK // sweep_work, 40), 1000) if exact else 40


def tolerance_for(sweep_work: int) -> float:
    """In people. A twentieth of one is lost in the draw, but a small model is cheap to finish."""
    return 1e-3 if sweep_work < 10_000 else 0.05


@dataclass(frozen=True)
class Sweep:
    """One Gibbs sweep: every variable of every record is drawn again."""

    # At 1, a count is pulled to its target about as hard as sampling scatters it.
    stiffness: float
    # The most by which a count that leaves its band is pushed back harder, in log-weight.
    wall: float = 0
    # Whether the records are first raked to the tables that they miss most.
    rake: bool = False
    # Whether some records are first offered a fresh one in their place.
    renew: bool = True


@dataclass(frozen=True)
class Schedule:
    # Blocks of rows take these sweeps apart from each other, and so on any number of cores.
    apart: tuple[Sweep, ...] = ()
    # These settle the counts of a whole copy, so they run on one core. Each takes one window.
    together: tuple[Sweep, ...] = ()
    # After the records are drawn again with replacement, these part the duplicates.
    resampled: tuple[Sweep, ...] = ()

    def __len__(self) -> int:
        return len(self.apart) + len(self.together) + len(self.resampled)

    def visits(self, rows: int) -> float:
        """How many times, in all, a record is taken through a sweep."""
        return rows * (len(self) - len(self.together) * (1 - 1 / len(windows_of(rows))))


def schedule_for(sampling: Sampling, exact: bool) -> Schedule:
    """`exact` says that the model holds every table and rule, so its draws need no mending."""
    multinomial = sampling == Sampling.MULTINOMIAL
    if exact and multinomial:
        return Schedule()
    apart = _rising(1, 8, 4) if exact else (Sweep(1), *_rising(1, 12, 15, rake=True, renew=False))
    together = (*_rising(16, 100, 3), *map(Sweep, (200, 300, 450, 670, 1000), WALLS))
    return Schedule(apart, together, _rising(4, 100, 4) if multinomial else ())


def blocks_of(rows: int) -> list[range]:
    """A power of two of them, which shares out evenly over the usual numbers of cores."""
    return _cut(rows, min(1 << max(rows // BLOCK_ROWS, 1).bit_length() - 1, MOST_BLOCKS))


def windows_of(rows: int) -> list[range]:
    """What the blocks leave is so little that a part of a large copy can take it up."""
    return _cut(rows, min(max(rows // WINDOW_ROWS, 1), MOST_WINDOWS))


def offers_for(rows: int) -> int:
    """Fresh records in one sweep. A draw leaves only about √rows records in the wrong pattern."""
    return OFFERS * isqrt(rows)


def _cut(rows: int, count: int) -> list[range]:
    return [range(*ends) for ends in pairwise(rows * part // count for part in range(count + 1))]


def _rising(first: float, last: float, count: int, **options: bool) -> tuple[Sweep, ...]:
    growth = (last / first) ** (1 / (count - 1))
    return tuple(Sweep(first * growth**sweep, **options) for sweep in range(count))
