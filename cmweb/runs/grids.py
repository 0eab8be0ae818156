"""Lays a true and a synthetic table out alike, a page of rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.core.paginator import Page, Paginator
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from synth_engine.margins.bands import Counts
from synth_engine.margins.variables import Variable

CELLS_A_PAGE = 1500
# Two independent samples differ by this many standard errors in about one cell in 370.
MARKED = 3


@dataclass(frozen=True)
class Grids:
    row_names: list[str]
    column_name: str
    columns: list[str]
    page: Page
    bodies: dict[str, SafeString]
    marked: int


def grids(variables: Sequence[Variable], counts: Counts, scale: float, page: str | None) -> Grids:
    """`counts` is the true table stacked on the synthetic one, which is shown over `scale`."""
    down = list(variables)
    column_name, columns = "", ["Count"]
    if len(variables) > 1:
        # The shortest variable goes across, so that the two tables fit beside each other.
        shortest = min(reversed(range(len(down))), key=lambda at: down[at].size)
        across = down.pop(shortest)
        column_name, columns = across.name, across.captions
        counts = np.moveaxis(counts, 1 + shortest, -1)
    true, drawn = counts.reshape(2, -1, len(columns))
    share = drawn.sum() / counts.sum()
    both = true + drawn
    far = (drawn - share * both) ** 2 > MARKED**2 * both * share * (1 - share)
    rows = Paginator(range(len(true)), CELLS_A_PAGE // (len(columns) + len(down)) + 1).get_page(
        page
    )

    def heads(row: int) -> SafeString:
        places = np.unravel_index(row, [variable.size for variable in down])
        captions = ([v.caption(int(at))] for v, at in zip(down, places, strict=True))
        return format_html_join("", '<th scope="row">{}</th>', captions)

    def cells(values: np.ndarray, row: int) -> SafeString:
        numerals = (f"{value:,.0f}" for value in values[row].tolist())
        return format_html_join(
            "",
            "<td>{}</td>",
            (
                [format_html("<mark>{}*</mark>", numeral) if marked else numeral]
                for numeral, marked in zip(numerals, far[row], strict=True)
            ),
        )

    bodies = {
        file: format_html_join("", "<tr>{}{}</tr>", ((heads(r), cells(values, r)) for r in rows))
        for file, values in (("True", true), ("Synthetic", drawn / scale))
    }
    return Grids([v.name for v in down], column_name, columns, rows, bodies, int(far.sum()))
