"""The time and memory that a run will take, from shapes alone."""

from collections.abc import Iterable
from math import prod

from pydantic import Field

from synth_engine.errors import InputError
from synth_engine.margins.run_settings import RunSettings
from synth_engine.margins.tables import Margins
from synth_engine.margins.variables import Axes, Frozen
from synth_engine.synthesis.structure import (
    CELL_BUDGET,
    PARTIAL_SHARE,
    Sizes,
    cells_in,
    choose_blocks,
    sweep_work,
    whole_structure,
)

MOST_BYTES = 16 * 2**30
MOST_SECONDS = 24 * 3600


class Estimate(Frozen):
    seconds: float = Field(description="On one core, with the kernels already compiled")
    bytes: int = Field(description="The peak memory of the whole process")
    joint_cells: int = Field(description="The size of the joint table, which is never allocated")
    table_cells: int
    exact: bool = Field(description="Whether IPF covers every table")


def estimate(
    sizes: Sizes, tables: Iterable[Axes], rows: int, settings: RunSettings | None = None
) -> Estimate:
    """`rows` is the size of one copy. A plan too large to run is refused."""
    settings = settings or RunSettings()
    tables = list(tables)
    blocks = choose_blocks(sizes, dict.fromkeys(tables, 0.0), CELL_BUDGET)
    whole = whole_structure(sizes, tables, blocks, CELL_BUDGET)
    work = sweep_work(sizes, whole) if whole else CELL_BUDGET // PARTIAL_SHARE
    cells = sum(cells_in(sizes, axes) for axes in tables)
    drawn = rows * settings.copies
    found = Estimate(
        seconds=0.5 + work * 1e-6 + cells * 2e-5 + drawn * sum(map(len, tables)) * 1.5e-7,
        bytes=200_000_000 + 40 * work + 500 * cells + 2 * drawn * len(sizes),
        joint_cells=prod(sizes),
        table_cells=cells,
        exact=whole is not None,
    )
    if found.bytes > MOST_BYTES or found.seconds > MOST_SECONDS:
        raise InputError("This plan is too large to run.")
    return found


def rows_for(margins: Margins, settings: RunSettings) -> int:
    """The size of one copy: a multiple of the fewest people that the bands allow."""
    total = margins.by_axes.get(())
    tables = [total] if total else margins.tables
    fewest = max(int(table.lower.sum(dtype=float)) for table in tables)
    if not fewest:
        raise InputError(
            "The band of the total starts at 0, so it does not say how many records to make. "
            "Use a larger extract, or give the number of rows."
        )
    if not (rows := round(fewest * settings.scale)):
        raise InputError(
            f"A size of {settings.scale:g} times {fewest:,} is less than one record. "
            "Choose a larger size."
        )
    return rows
