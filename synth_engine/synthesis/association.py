"""How strongly each pair of variables is related, as far as the bands show."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from synth_engine.margins.tables import Margins, Table


def associations(margins: Margins) -> dict[tuple[int, int], float]:
    """Cramér's V, from 0 to 1, for each pair of axes that some table holds."""
    found: dict[tuple[int, int], float] = {}
    # A pair's own table comes first: sums over a larger table carry more rounding.
    for table in sorted(margins.tables, key=lambda table: table.lower.size):
        for kept in combinations(range(len(table.axes)), 2):
            pair = (table.axes[kept[0]], table.axes[kept[1]])
            if pair not in found:
                found[pair] = _cramers_v(*_bands_of(table, kept))
    return found


def _bands_of(table: Table, kept: tuple[int, int]) -> tuple[NDArray, NDArray]:
    others = tuple(set(range(len(table.axes))) - set(kept))
    return table.lower.sum(others, dtype=float), table.upper.sum(others, dtype=float)


def _cramers_v(lower: NDArray, upper: NDArray) -> float:
    """Each cell takes the count in its band nearest to independence, so rounding adds nothing."""
    middle = (lower + upper) / 2
    total, freedom = middle.sum(), min(middle.shape) - 1
    if not total or not freedom:
        return 0.0
    expected = np.outer(middle.sum(1), middle.sum(0)) / total
    excess = (np.clip(expected, lower, upper) - expected) ** 2
    chi_square = (excess[expected > 0] / expected[expected > 0]).sum()
    return min(1.0, float(np.sqrt(chi_square / total / freedom)))
