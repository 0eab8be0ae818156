"""Proof that a small cell is not pinned: other records that give the same publication."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import NDArray

from synth_engine.control import witness_kernel as kernel
from synth_engine.margins.bands import Counts
from synth_engine.margins.bounds import Deduction
from synth_engine.margins.equations import Coding, Index, Node, node_shape
from synth_engine.margins.implied import Ban, Mask
from synth_engine.margins.records import Records
from synth_engine.margins.variables import Variable
from synth_engine.progress import Progress, silent

# The budget is counted in steps, a cell looked up or a record read, so no verdict depends on
# the machine or its load.
STEPS_AT_LEAST = 100_000_000
STEPS_FOR_A_CELL = 10_000
STEPS_AT_MOST = 5_000_000_000
STEPS_BETWEEN_REPORTS = 10_000_000
# How many edits are tried for each move, in each pass over the cells that are left.
EFFORTS = (512, 512, 2048, 2048, 2048, 2048)

# Only a sample of the records is edited, though all are counted.
SAMPLE_ROWS = 60_000
SAMPLE_ROWS_IN_A_LEVEL = 300
SPARE_ROWS = 2_000


@dataclass(frozen=True, eq=False, repr=False)
class Witnesses:
    """A list of edits. The records after some of its beginnings give the same publication."""

    cells: Index
    # Different values that each cell took, and after how many edits; -1 where none was found.
    values: NDArray[np.int32]
    moments: NDArray[np.int32]
    rows: Index  # The editable records. The last `spares` of them are copies, absent at first.
    spares: int
    edits: Counts

    @property
    def proven(self) -> Index:
        return self.cells[self.values[:, -1] >= 0]

    def replay(self, records: Records, moment: int) -> Records:
        """The records after that many edits."""
        codes = _editable(records, self.rows, self.spares)
        for row, axis, _, level in self.edits[:moment]:
            codes[row, axis] = level
        untouched = np.delete(records.codes, self.rows[: len(self.rows) - self.spares], axis=1)
        present = codes[codes[:, -1] == 0, :-1].T.astype(untouched.dtype)
        return Records(records.variables, np.ascontiguousarray(np.hstack([untouched, present])))


def find_witnesses(
    records: Records,
    deduction: Deduction,
    counts: dict[Node, Counts],
    wanted: Mask,
    progress: Progress = silent,
) -> Witnesses:
    """Searches for `deduction.threshold` values of each wanted cell.

    `records` are in the finest coding. `counts` holds every table that a reader has bounds for.
    """
    spans = deduction.knowledge.equations.spans
    cell_numbers = np.concatenate(
        [np.arange(spans[node].start, spans[node].stop) for node in counts]
    )
    bans = [ban for item in deduction.knowledge.publications for ban in item.bans]
    nodes = [*counts, *map(_ban_table, bans)]
    starts = np.cumsum([0, *(prod(node_shape(node)) for node in nodes)])
    cells = _cells(deduction, counts, cell_numbers, starts)

    places = np.flatnonzero(wanted[cell_numbers])
    cells[places, kernel.TARGET] = np.arange(len(places))
    targets = np.column_stack([np.searchsorted(starts, places, side="right") - 1, places])
    seen = np.full((len(places), deduction.threshold, 2), -1, dtype=np.int32)
    seen[:, 0, 0], seen[:, 0, 1] = cells[places, kernel.COUNT], 0

    rows = _sample(records, nodes, starts, targets[cells[places, kernel.COUNT] > 0], progress)
    spares = np.resize(rows[:: 1 + len(rows) // SPARE_ROWS], SPARE_ROWS)
    rows = np.concatenate([rows, spares])
    sizes = [*(variable.size for variable in records.variables), 2]
    edits = _search(
        _editable(records, rows, len(spares)), sizes, _layout(nodes, starts, len(sizes)),
        cells, targets, seen, progress,
    )  # fmt: skip
    return Witnesses(cell_numbers[places], seen[..., 0], seen[..., 1], rows, len(spares), edits)


def _search(
    codes: NDArray[np.uint16],
    sizes: list[int],
    layout: tuple[np.ndarray, ...],
    cells: Counts,
    targets: Index,
    seen: NDArray[np.int32],
    progress: Progress,
) -> Counts:
    budget = min(STEPS_AT_LEAST + STEPS_FOR_A_CELL * len(targets), STEPS_AT_MOST)
    state = np.array([1, 0, 0], dtype=np.int64)
    edits = np.zeros((4096, 4), dtype=np.int64)
    for effort in EFFORTS:
        left = targets[seen[:, -1, 0] < 0]
        if not len(left) or state[kernel.STEPS] >= budget:
            break
        pool = (codes, *_rows_by_level(codes, sizes))
        while len(left) and state[kernel.STEPS] < budget:
            progress("Searching for witnesses", float((seen[:, -1, 0] >= 0).mean()))
            if 2 * state[kernel.EDITS] > len(edits):
                edits = np.concatenate([edits, np.zeros_like(edits)])
            stop = min(state[kernel.STEPS] + STEPS_BETWEEN_REPORTS, budget)
            left = left[
                kernel.move_targets(left, effort, stop, pool, layout, cells, edits, state, seen) :
            ]
    return edits[: state[kernel.EDITS]]


def _two_levels(axis: int, second: Mask) -> Coding:
    return Coding(axis, Variable(name="?", levels=("no", "yes")), second.astype(np.intp))


def _ban_table(ban: Ban) -> Node:
    """A table of listed against unlisted levels, whose last cell must stay empty."""
    return tuple(_two_levels(axis, listed) for axis, listed in ban.items())


def _cells(
    deduction: Deduction, counts: dict[Node, Counts], cell_numbers: Index, starts: Index
) -> Counts:
    # The cells of the bans come last. All but the last of each are free.
    cells = np.tile(np.array([0, -(2**62), 2**62, -1]), (starts[-1], 1))
    cells[starts[len(counts) + 1 :] - 1, kernel.MOST] = 0
    bounded = cells[: len(cell_numbers)]
    bounded[:, kernel.COUNT] = np.concatenate(list(counts.values()))
    bounded[:, kernel.LEAST] = deduction.bounds.least[cell_numbers]
    bounded[:, kernel.MOST] = deduction.bounds.most[cell_numbers]
    return cells


def _layout(nodes: Sequence[Node], starts: Index, axis_count: int) -> tuple[np.ndarray, ...]:
    absent = _two_levels(axis_count - 1, np.array([False, True]))
    places: dict[Coding, tuple[int, int]] = {}
    finest = levels = 0
    for coding in dict.fromkeys(coding for node in [*nodes, (absent,)] for coding in node):
        places[coding] = finest, levels
        finest, levels = finest + len(coding.levels), levels + coding.variable.size
    tables, terms, holders = [], [], []
    for number, node in enumerate(nodes):
        shape = node_shape(node)
        strides = [*(prod(shape[at + 1 :]) for at in range(len(node))), starts[-1]]
        tables.append((starts[number], len(terms), len(terms) + len(strides)))
        for coding, stride in zip((*node, absent), strides, strict=True):
            holders.append((number, len(terms)))
            terms.append((coding.axis, stride, coding.variable.size, *places[coding], 0))
    term_axes = np.array(terms)[:, kernel.AXIS]
    member_counts = [np.bincount(c.levels, minlength=c.variable.size) for c in places]
    return (
        np.array(tables),
        np.array(terms),
        np.concatenate([coding.levels for coding in places]),
        np.array(holders)[np.argsort(term_axes, kind="stable")],
        _starts([np.bincount(term_axes, minlength=axis_count)]),
        np.concatenate([np.argsort(coding.levels, kind="stable") for coding in places]),
        _starts(member_counts),
    )


def _starts(lengths: Sequence[Sequence[int] | np.ndarray]) -> Index:
    return np.cumsum(np.concatenate([[0], *lengths]))


def _rows_by_level(codes: NDArray[np.uint16], sizes: list[int]) -> tuple[np.ndarray, ...]:
    rows = np.concatenate(
        [np.argsort(column, kind="stable").astype(np.int32) for column in codes.T]
    )
    counts = [
        np.bincount(column, minlength=size) for column, size in zip(codes.T, sizes, strict=True)
    ]
    return rows, _starts(counts), _starts([sizes])


def _editable(records: Records, rows: Index, spares: int) -> NDArray[np.uint16]:
    codes = np.zeros((len(rows), len(records.variables) + 1), dtype=np.uint16)
    codes[:, :-1] = records.codes[:, rows].T
    codes[len(rows) - spares :, -1] = 1
    return codes


def _sample(
    records: Records, nodes: Sequence[Node], starts: Index, occupied: Index, progress: Progress
) -> Index:
    """Some rows of every level, and all the rows of the occupied targets."""
    if len(records) <= 2 * SAMPLE_ROWS:
        return np.arange(len(records))
    lots = np.random.default_rng(0).random(len(records), dtype=np.float32)
    chosen = lots < SAMPLE_ROWS / len(records)
    people = []
    for variable, codes in zip(records.variables, records.codes, strict=True):
        people.append(np.bincount(codes, minlength=variable.size))
        chance = SAMPLE_ROWS_IN_A_LEVEL / np.maximum(people[-1], 1)
        chosen |= lots < chance.astype(np.float32)[codes]
    for number in np.unique(occupied[:, 0]):
        progress("Searching for witnesses", 0)
        node = nodes[number]
        small = np.zeros(node_shape(node), dtype=bool)
        small.flat[occupied[occupied[:, 0] == number, 1] - starts[number]] = True
        involved = [np.isin(c.levels, at) for c, at in zip(node, small.nonzero(), strict=True)]
        coding, levels = min(
            zip(node, involved, strict=True), key=lambda side: people[side[0].axis][side[1]].sum()
        )
        rows = np.flatnonzero(levels[records.codes[coding.axis]])
        chosen[rows[small[tuple(c.levels[records.codes[c.axis, rows]] for c in node)]]] = True
    return np.flatnonzero(chosen)
