"""Holds fitted counts against the bands and the targets."""

from collections.abc import Collection

import numpy as np

from synth_engine.margins.selection import in_order
from synth_engine.margins.tables import Margins
from synth_engine.margins.variables import Axes, names_of
from synth_engine.synthesis.layout import Layout, Vector
from synth_engine.synthesis.report import OutsideCell, TableFit
from synth_engine.synthesis.targets import Bands

MOST_LISTED = 100


def judge(
    margins: Margins,
    layout: Layout,
    bands: Bands,
    targets: Vector,
    fitted: Vector,
    exact: Collection[Axes],
    slack: Vector,
) -> tuple[tuple[TableFit, ...], tuple[OutsideCell, ...]]:
    """Each published table's fit, and the worst cells that are over `slack` outside their bands."""
    beyond = np.maximum(bands.lower - fitted, fitted - bands.upper)
    beyond[(beyond <= slack) | ~layout.marks(margins.by_axes)] = 0
    gaps = np.abs(fitted - targets)
    tables = tuple(
        TableFit(
            variables=names_of(margins.variables, axes),
            exact=axes in exact,
            cells=len(gaps[span]),
            cells_outside=int(np.count_nonzero(beyond[span])),
            worst_gap=round(gaps[span].max(), 3),
            worst_outside=round(beyond[span].max(), 3),
        )
        for axes in in_order(margins.by_axes)
        for span in [layout.spans[axes]]
    )
    outside = np.flatnonzero(beyond)
    listed = []
    for cell in outside[np.argsort(-beyond[outside], kind="stable")[:MOST_LISTED]]:
        axes = layout.tables[np.searchsorted(layout.starts, cell, side="right") - 1]
        table = margins.by_axes[axes]
        place = np.unravel_index(cell - layout.spans[axes].start, table.lower.shape)
        listed.append(
            OutsideCell(
                variables=names_of(margins.variables, axes),
                levels=tuple(
                    margins.variables[axis].levels[level]
                    for axis, level in zip(axes, place, strict=True)
                ),
                lower=int(bands.lower[cell]),
                upper=int(bands.upper[cell]),
                fitted=round(fitted[cell], 3),
                by=round(beyond[cell], 3),
            )
        )
    return tables, tuple(listed)
