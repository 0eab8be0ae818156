"""A summary of one column, from which any recode of it can be previewed."""

from enum import StrEnum
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field

from synth_engine.extract.columns import Column, Extract
from synth_engine.extract.values import Numbers, as_numbers, matches, natural_key, number_text
from synth_engine.margins.variables import MOST_LEVELS, Frozen
from synth_engine.progress import Progress, silent

SAMPLE_ROWS = 2_000
MOST_DECIMALS = 6
LONGEST_START = 6
# A column of numbers or dates may hold this many other values, such as codes for "refused".
MOST_STRAYS = 12


class Kind(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"


class Profile(Frozen):
    """Confidential. Values are in natural order, whatever the order of the rows."""

    format: Literal[1] = 1
    name: str
    label: str = ""
    kind: Kind
    rows: int
    distinct: int
    values: tuple[str, ...]
    counts: tuple[int, ...]
    rounded: bool = Field(False, description="Too many to list: numbers and dates are rounded down")
    unlisted: int = Field(0, description="Rows whose text is too rare to be listed")
    starts: dict[str, int] = Field({}, description="For too many to list: rows by how they begin")
    value_labels: dict[str, str] = {}
    missing: tuple[str, ...] = Field((), description="The values that the file declares missing")
    order: tuple[str, ...] = Field((), description="The order that the file declares, if any")
    decimals: tuple[int, ...] = Field((), description="Rows that need over 0, 1, … decimals")
    padded: bool = Field(False, description="Whether whole numbers have leading zeros")
    sample: tuple[int, ...] = Field((), description="Evenly spaced rows, as positions in values")

    @property
    def blanks(self) -> int:
        return self.counts[-1] if self.values[-1:] == ("",) else 0

    def numbers(self) -> Numbers:
        return as_numbers(self.values, dates=self.kind is Kind.DATE)

    def precision(self, floor: int) -> int:
        """The decimals of a number, leaving aside what only a few rows need."""
        return sum(rows >= floor for rows in self.decimals)


def profiles_of(extract: Extract, progress: Progress = silent) -> list[Profile]:
    profiles = []
    for done, column in enumerate(extract.columns):
        progress("Profiling the columns", done / len(extract.columns))
        profiles.append(profile(column))
    return profiles


def profile(column: Column) -> Profile:
    kind, numbers = _kind(column)
    rounded = kind is not Kind.TEXT and len(column.values) > MOST_LEVELS
    values, places = column.values, np.arange(len(column.values))
    if rounded:
        declared = pc.is_in(values, pa.array(column.missing, values.type))
        exact = np.isnan(numbers) | declared.to_numpy(zero_copy_only=False)
        exact |= matches(values, r"^(-\d\d?|-?9+[6-9])$")  # likely codes for a missing value
        values, places = _round_down(values, np.where(exact, np.nan, numbers), kind)
    counts = np.bincount(places, column.counts, len(values)).astype(np.int64)
    listed = np.arange(len(values)) if rounded else _commonest(counts)
    texts = values.take(listed).to_pylist()
    ranks = sorted(range(len(texts)), key=lambda index: natural_key(texts[index]))
    positions = np.full(len(values), -1)
    positions[listed[ranks]] = np.arange(len(ranks))
    sampled = np.linspace(0, len(column) - 1, min(len(column), SAMPLE_ROWS)).astype(np.int64)
    is_number = kind is Kind.NUMBER
    return Profile(
        name=column.name,
        label=column.label,
        kind=kind,
        rows=len(column),
        distinct=len(column.values),
        values=tuple(texts[index] for index in ranks),
        counts=counts[listed[ranks]].tolist(),
        rounded=rounded,
        unlisted=len(column) - int(counts[listed].sum()),
        starts=_starts(column) if len(column.values) > MOST_LEVELS else {},
        value_labels=column.value_labels,
        missing=column.missing,
        order=column.order,
        decimals=_rows_by_decimals(numbers, column.counts) if is_number else (),
        padded=is_number and bool(matches(column.values, r"^\s*0\d+\s*$").any()),
        sample=positions[places[column.codes[sampled]]].tolist(),
    )


def _kind(column: Column) -> tuple[Kind, Numbers]:
    declared = len(column.missing)
    for kind in (Kind.NUMBER, Kind.DATE):
        numbers = as_numbers(column.values, dates=kind is Kind.DATE)
        valid = int(np.isfinite(numbers).sum())
        strays = len(numbers) - valid - declared
        if valid and strays <= min(valid, max(MOST_STRAYS, min(valid // 20, 1000))):
            return kind, numbers
    return Kind.TEXT, numbers


def _commonest(counts: NDArray[np.int64]) -> NDArray[np.intp]:
    if len(counts) <= MOST_LEVELS:
        return np.arange(len(counts))
    # Ties at the edge are all left out, so that the list does not depend on the order of rows.
    return np.flatnonzero(counts > np.partition(counts, -MOST_LEVELS - 1)[-MOST_LEVELS - 1])


def _starts(column: Column) -> dict[str, int]:
    """The longest beginnings of the values that are few enough to list."""
    values, best = pc.utf8_trim_whitespace(column.values), None
    for length in range(1, LONGEST_START + 1):
        coded = pc.utf8_slice_codeunits(values, 0, length).dictionary_encode()
        if len(coded.dictionary) > MOST_LEVELS:
            break
        best = coded
    if best is None:
        return {}
    counts = np.bincount(best.indices.to_numpy(), column.counts).astype(np.int64)
    return dict(sorted(zip(best.dictionary.to_pylist(), counts.tolist(), strict=True)))


def _round_down(
    values: pa.Array, numbers: Numbers, kind: Kind
) -> tuple[pa.Array, NDArray[np.intp]]:
    """Fewer values, and the place of each old one. Counts stay exact at any round cut point."""
    valid = np.isfinite(numbers)
    if kind is Kind.DATE:
        steps, where = np.unique(numbers[valid] // 100, return_inverse=True)
        texts = [f"{int(month) // 100:04}-{int(month) % 100:02}-01" for month in steps]
    else:
        steps, where = _leading_digits(numbers[valid])
        texts = [number_text(float(f"{step:.12g}")) for step in steps]
    places = np.empty(len(values), dtype=np.intp)
    places[valid] = where
    places[~valid] = len(texts) + np.arange((~valid).sum())
    united = pa.concat_arrays([pa.array(texts, values.type), values.filter(~valid)])
    coded = united.dictionary_encode()
    return coded.dictionary, coded.indices.to_numpy()[places]


def _leading_digits(numbers: Numbers) -> tuple[Numbers, NDArray[np.intp]]:
    """Three significant digits, or more where all the numbers lie close together."""
    size = np.floor(np.log10(np.clip(np.abs(numbers), 1e-6, 1e15)))
    spread = np.floor(np.log10(max(np.ptp(numbers), 1e-6)))
    step = 10.0 ** (np.minimum(size, spread) - 2)
    coded = pa.array(np.floor(np.round(numbers / step, 9)) * step).dictionary_encode()
    return coded.dictionary.to_numpy(), coded.indices.to_numpy()


def _rows_by_decimals(numbers: Numbers, counts: NDArray[np.int64]) -> tuple[int, ...]:
    rows = []
    finer = np.abs(numbers) < 1e15
    for decimals in range(MOST_DECIMALS):
        numbers, counts = numbers[finer], counts[finer]
        finer = np.abs(np.round(numbers, decimals) - numbers) > 1e-9
        rows.append(int(counts[finer].sum()))
    return tuple(rows)
