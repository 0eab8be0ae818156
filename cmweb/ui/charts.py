"""Plotly figures as plain data, each with the table that says the same."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

COLOURS = ["#0f5e6b", "#d9822b", "#6f4e9c", "#7a8690"]
SHADES = [[0, "#f1f7f8"], [0.5, "#5fa8b3"], [1, "#093c45"]]
# The key to a heat map stays short, however tall the map is.
KEY = {"lenmode": "pixels", "len": 220, "y": 1, "yanchor": "top"}
LONGEST_TICK = 28


@dataclass(frozen=True)
class Chart:
    """Shown by `{% chart figure %}`. Users' text goes into `data` through `plain` only."""

    title: str
    data: list[dict[str, Any]]
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    layout: dict[str, Any] = field(default_factory=dict)
    # Where a click on a heat map's cell or a row of the table leads, by the row's position.
    links: Sequence[str] = ()
    # In pixels. On a narrower screen the chart scrolls sideways.
    least_width: int = 0

    @property
    def payload(self) -> dict[str, Any]:
        layout = {"colorway": COLOURS} | self.layout
        return {"data": self.data, "layout": layout, "least_width": self.least_width}


def plain(labels: Iterable[str]) -> list[str]:
    """Plotly reads labels as HTML."""
    return [escape(label, quote=False) for label in labels]


def category_axis(labels: Sequence[str], **more: Any) -> dict[str, Any]:
    """An axis of labels that stay text, in the given order, with long ones cut short."""
    short = [
        label if len(label) <= LONGEST_TICK else f"{label[: LONGEST_TICK - 1]}…" for label in labels
    ]
    ticks = {"tickvals": plain(labels), "ticktext": plain(short)}
    return {"type": "category", "automargin": True} | ticks | more


def bars(
    title: str, *, heading: str, labels: Sequence[str], series: Mapping[str, Sequence[float]]
) -> Chart:
    """Horizontal bars, one group for each label."""
    return Chart(
        title,
        data=[
            {"type": "bar", "orientation": "h", "name": name, "y": plain(labels), "x": list(values)}
            for name, values in zip(plain(series), series.values(), strict=True)
        ],
        layout={
            "yaxis": category_axis(labels, autorange="reversed"),
            "height": 90 + len(labels) * (10 + 12 * len(series)),
            "showlegend": len(series) > 1,
        },
        columns=[heading, *series],
        rows=list(zip(labels, *series.values(), strict=True)),
    )


def pair_map(
    title: str,
    *,
    names: Sequence[str],
    values: Mapping[tuple[int, int], float],
    measure: str,
    links: Mapping[tuple[int, int], str] | None = None,
    most: float | None = None,
) -> Chart:
    """A heat map of variables against variables. `most` is the value of the darkest shade."""
    grid: list[list[float | None]] = [[None] * len(names) for _ in names]
    targets: list[list[str | None]] = [[None] * len(names) for _ in names]
    ranked = sorted(values, key=lambda pair: -values[pair])
    for pair in ranked:
        for row, column in (pair, pair[::-1]):
            grid[row][column] = round(values[pair], 3)
            targets[row][column] = links[pair] if links else None
    trace = {
        "type": "heatmap",
        "x": plain(names),
        "y": plain(names),
        "z": grid,
        "customdata": targets,
        "zmin": 0,
        "zmax": most or max([*values.values(), 1]),
        "colorscale": SHADES,
        "colorbar": {"title": {"text": measure, "side": "right"}, "thickness": 14} | KEY,
        "xgap": 1,
        "ygap": 1,
        "hoverongaps": False,
        "hovertemplate": "%{y} × %{x}: %{z}<extra></extra>",
    }
    crowded = len(names) > 30
    axis = category_axis(names, showgrid=False, tickfont={"size": 11 if crowded else 13})
    return Chart(
        title,
        data=[trace],
        layout={
            "xaxis": axis | {"tickangle": -90 if crowded else -45},
            "yaxis": axis | {"autorange": "reversed"},
            "height": 220 + min(len(names) * 26, 760),
        },
        least_width=200 + len(names) * (12 if crowded else 20),
        columns=["Table", measure],
        rows=[
            (" × ".join(names[axis] for axis in dict.fromkeys(pair)), round(values[pair], 2))
            for pair in ranked
        ],
        links=[links[pair] for pair in ranked] if links else (),
    )
