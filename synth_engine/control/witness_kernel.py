"""The compiled search: edits records so that one count moves while every band still holds.

A table is a run of terms, one for each of its variables. A record's cell is the table's first
cell plus, for each term, a stride times the record's level in that term's coding. Each table ends
with a term for a made-up variable, "absent", whose stride leads past the last cell. So adding or
removing a record is an edit like any other.
"""

import numpy as np
from numba import njit

# Columns of `terms`, `tables`, `cells` and `edits`.
AXIS, STRIDE, SIZE, CODING, LEVELS, WANTED = range(6)
FIRST_CELL, FIRST_TERM, END_TERM = range(3)
COUNT, LEAST, MOST, TARGET = range(4)
ROW, FIELD, OLD, NEW = range(4)
# Places in `state`.
RANDOM, STEPS, EDITS = range(3)

# Worse than breaking every band: the cost of taking back the move that is being made.
FORBIDDEN = 1 << 30
# How many edits in a row may mend what the one before broke.
LONGEST_CHAIN = 32
RECENT_EDITS = 2000

# The kernels allocate nothing, so they can do without reference counting, which is slow to
# compile and to run. Only `move_targets` is called from Python.
inner = njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")
A = np.ndarray


@inner
def _below(state: A, bound: int) -> int:
    state[RANDOM] = (state[RANDOM] * 48271) % 2147483647
    return state[RANDOM] % bound


@inner
def _cell(record: A, table: int, tables: A, terms: A, maps: A) -> int:
    cell = tables[table, FIRST_CELL]
    for term in range(tables[table, FIRST_TERM], tables[table, END_TERM]):
        cell += terms[term, STRIDE] * maps[terms[term, CODING] + record[terms[term, AXIS]]]
    return cell


@inner
def _shift(
    record: A, axis: int, level: int, cutoff: int, keep: int, layout: tuple, cells: A, state: A
) -> int:
    """How many bands an edit would break, counted up to `cutoff`. A cutoff of 0 makes the edit."""
    tables, terms, maps, holders, holder_starts = layout[:5]
    broken = 0
    for at in range(holder_starts[axis], holder_starts[axis + 1]):
        table, term = holders[at, 0], holders[at, 1]
        coding = terms[term, CODING]
        old = _cell(record, table, tables, terms, maps)
        new = old + terms[term, STRIDE] * (maps[coding + level] - maps[coding + record[axis]])
        state[STEPS] += 1
        if old == new:
            continue
        for cell, change in ((old, -1), (new, 1)):
            if cell >= len(cells):
                continue
            if cutoff == 0:
                cells[cell, COUNT] += change
            elif cell == keep:
                return FORBIDDEN
            elif (cells[cell, COUNT] - cells[cell, LEAST if change < 0 else MOST]) * change >= 0:
                broken += 1
        if 0 < cutoff <= broken:
            return broken
    if cutoff == 0:
        record[axis] = level
    return broken


@inner
def _choose(
    goal: tuple, keep: int, effort: int, pool: tuple, layout: tuple, cells: A, edits: A, state: A
) -> bool:
    """Writes the next edit: of those tried that move the goal's cell, the one that breaks least."""
    table, cell, change = goal
    records, rows, row_starts, level_starts = pool
    tables, terms, maps, _, _, members, member_starts = layout
    first, end = tables[table, FIRST_TERM], tables[table, END_TERM]
    for term in range(first, end):
        offset = cell - tables[table, FIRST_CELL]
        terms[term, WANTED] = offset // terms[term, STRIDE] % terms[term, SIZE]
    best = FORBIDDEN
    turn = _below(state, end - first)
    # Records edited lately come first: they have left the full cells, so they move freely.
    # Others are found through each of the cell's levels in turn.
    for step in range(-1, end - first):
        start, length = 0, min(state[EDITS], RECENT_EDITS)
        if step >= 0:
            term = first + (turn + step) % (end - first)
            at = terms[term, LEVELS] + terms[term, WANTED]
            finest = members[
                member_starts[at] + _below(state, member_starts[at + 1] - member_starts[at])
            ]
            at = level_starts[terms[term, AXIS]] + finest
            start, length = row_starts[at], row_starts[at + 1] - row_starts[at]
        place, tried = _below(state, length + 1), 0
        for scanned in range(min(length, 64 * effort)):
            place = place + 1 if place + 1 < length else 0
            row = rows[start + place] if step >= 0 else edits[state[EDITS] - 1 - scanned, ROW]
            record = records[row]
            state[STEPS] += 1
            differing, edited = 0, first
            for other in range(first, end):
                if maps[terms[other, CODING] + record[terms[other, AXIS]]] != terms[other, WANTED]:
                    differing, edited = differing + 1, other
            if differing != (change > 0):
                continue
            # A record can leave a cell in many ways, but enter it in only one.
            for _ in range(1 if change > 0 else 8):
                if change < 0:
                    edited = first + _below(state, end - first)
                own = terms[edited, WANTED]
                to = own if change > 0 else _below(state, terms[edited, SIZE])
                if change < 0 and to == own:
                    continue
                at = terms[edited, LEVELS] + to
                level = members[
                    member_starts[at] + _below(state, member_starts[at + 1] - member_starts[at])
                ]
                axis = terms[edited, AXIS]
                broken = _shift(record, axis, level, best, keep, layout, cells, state)
                tried += 1
                if broken < best:
                    best = broken
                    edit = edits[state[EDITS]]
                    edit[ROW], edit[FIELD], edit[OLD], edit[NEW] = row, axis, record[axis], level
                    if best == 0:
                        return True
            if tried >= effort:
                break
    return best < FORBIDDEN


@inner
def _inspect(
    first_edit: int, records: A, layout: tuple, cells: A, edits: A, state: A, seen: A, note: bool
) -> tuple[int, int, int]:
    """A cell that the latest edits put outside its band, as a goal. With `note`, records the
    values that they gave to targets instead."""
    tables, terms, maps, holders, holder_starts = layout[:5]
    goal, faults = (-1, -1, 0), 0
    # Going backwards, each edit is taken off its record, to find the cells on both sides of it.
    for number in range(state[EDITS] - 1, first_edit - 1, -1):
        row, axis = edits[number, ROW], edits[number, FIELD]
        for side in (NEW, OLD):
            records[row, axis] = edits[number, side]
            for at in range(holder_starts[axis], holder_starts[axis + 1]):
                cell = _cell(records[row], holders[at, 0], tables, terms, maps)
                state[STEPS] += 1
                if cell >= len(cells):
                    continue
                count, target = cells[cell, COUNT], cells[cell, TARGET]
                if not cells[cell, LEAST] <= count <= cells[cell, MOST]:
                    faults += 1
                    if _below(state, faults) == 0:
                        goal = (holders[at, 0], cell, 1 if count < cells[cell, LEAST] else -1)
                elif note and target >= 0:
                    for slot in range(seen.shape[1]):
                        if seen[target, slot, 0] < 0:
                            seen[target, slot, 0], seen[target, slot, 1] = count, state[EDITS]
                        if seen[target, slot, 0] == count:
                            break
    for number in range(first_edit, state[EDITS]):
        records[edits[number, ROW], edits[number, FIELD]] = edits[number, NEW]
    return goal


@njit(cache=True, nogil=True, _nrt=False, error_model="numpy")
def move_targets(
    targets: A,
    effort: int,
    stop: int,
    pool: tuple,
    layout: tuple,
    cells: A,
    edits: A,
    state: A,
    seen: A,
) -> int:
    """Gives targets (table, cell) new values. Returns how many it dealt with before it had taken
    `stop` steps or `edits` was full."""
    records = pool[0]
    zero = state[EDITS] * 0  # A literal would compile each kernel a second time.
    for done in range(len(targets)):
        table, cell = targets[done, 0], targets[done, 1]
        if state[STEPS] >= stop:
            return done
        # Towards the farther end of its range first.
        count = cells[cell, COUNT]
        up = 1 if cells[cell, MOST] - count >= count - cells[cell, LEAST] else -1
        for change in (up, -up):
            while seen[cells[cell, TARGET], -1, 0] < 0:
                if not cells[cell, LEAST] <= cells[cell, COUNT] + change <= cells[cell, MOST]:
                    break
                first_edit = state[EDITS]
                if first_edit + LONGEST_CHAIN > len(edits):
                    return done
                goal, keep = (table, cell, change), zero - 1
                while goal[0] >= 0 and state[EDITS] - first_edit < LONGEST_CHAIN:
                    if not _choose(goal, keep, effort, pool, layout, cells, edits, state):
                        break
                    edit = edits[state[EDITS]]
                    _shift(
                        records[edit[ROW]], edit[FIELD], edit[NEW], zero, keep, layout, cells, state
                    )
                    state[EDITS] += 1
                    keep = cell
                    goal = _inspect(
                        first_edit, records, layout, cells, edits, state, seen, zero > 0
                    )
                if goal[0] < 0:
                    _inspect(first_edit, records, layout, cells, edits, state, seen, zero == 0)
                    continue
                while state[EDITS] > first_edit:
                    state[EDITS] -= 1
                    edit = edits[state[EDITS]]
                    _shift(
                        records[edit[ROW]], edit[FIELD], edit[OLD], zero, keep, layout, cells, state
                    )
                break
    return len(targets)
