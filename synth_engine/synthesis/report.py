"""What a run did and how well it kept to the bands. All of it follows from public inputs."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from synth_engine.margins.run_settings import RunSettings, Sampling
from synth_engine.margins.variables import Frozen

Names = tuple[str, ...]

# A fitted count lies in its band if it rounds to a count that does.
SLACK = 0.5


class Ending(StrEnum):
    """Why IPF stopped. Whether it fits is judged by the bands, not by this."""

    CONVERGED = "converged"
    STALLED = "stalled"
    CAPPED = "capped"


class OutsideCell(Frozen):
    variables: Names
    levels: Names
    lower: int
    upper: int
    fitted: float
    by: float = Field(description="The distance from the nearer end of the band")


class TableFit(Frozen):
    variables: Names
    exact: bool = Field(description="Fitted by IPF; otherwise met by balancing the records")
    cells: int
    cells_outside: int
    worst_gap: float = Field(description="The largest distance of a fitted count from its target")
    worst_outside: float = Field(description="The largest distance of one from its band")

    @property
    def title(self) -> str:
        return _title(self.variables)


class CopyFit(Frozen):
    """The counts of the records themselves, which a draw scatters about the fitted ones."""

    cells_outside: int
    worst_outside: float = Field(description="The largest distance of a count from its band")
    worst_table: Names


class FitReport(Frozen):
    """Counts are on the scale of the published tables, whatever the number of rows drawn."""

    format: Literal[1] = 1
    settings: RunSettings
    seeds: tuple[int, ...] = Field(description="One for each copy")
    rows: int = Field(description="In each copy")
    cell_budget: int = Field(description="The cap on factor cells that chose the exact tables")
    factors: tuple[Names, ...] = Field(description="The variables of each array that IPF held")
    tables: tuple[TableFit, ...] = Field(description="Every published table")
    outside: tuple[OutsideCell, ...] = Field(description="The cells furthest outside their bands")
    copies: tuple[CopyFit, ...]
    scale: float = Field(description="What the records' counts were divided by")
    ending: Ending
    history: tuple[float, ...] = Field(description="The worst gap met in each sweep of IPF")
    balancing_sweeps: int
    unconstrained: Names = Field((), description="Variables in no table")

    @property
    def exact_tables(self) -> list[Names]:
        return [table.variables for table in self.tables if table.exact]

    @property
    def worst_table(self) -> TableFit:
        return max(self.tables, key=lambda table: table.worst_gap)

    @property
    def worst_gap(self) -> float:
        return self.worst_table.worst_gap

    @property
    def cells(self) -> int:
        return sum(table.cells for table in self.tables)

    @property
    def cells_outside(self) -> int:
        return sum(table.cells_outside for table in self.tables)

    @property
    def fits(self) -> bool:
        """Of the fitted counts. `copies` says whether the records lie in their bands."""
        return not self.cells_outside

    @property
    def summary(self) -> str:
        sentences = [self._records()]
        # Balanced records of a wide plan are themselves the fit.
        if self._all_exact or self.settings.sampling == Sampling.MULTINOMIAL:
            sentences.append(self._verdict())
        sentences.append(self._coverage())
        if self.unconstrained:
            sentences.append(
                f"No table holds {', '.join(self.unconstrained)}, "
                "so the possible levels were drawn with equal chances."
            )
        return " ".join(sentences)

    @property
    def _all_exact(self) -> bool:
        return all(table.exact for table in self.tables)

    def _records(self) -> str:
        worst = max(self.copies, key=lambda copy: (copy.worst_outside, copy.cells_outside))
        several = len(self.copies) > 1
        scaled = "" if self.scale == 1 else ", scaled to the total,"
        counts = f"{self.cells:,} counts of the records{scaled}"
        if not worst.cells_outside:
            return f"All {counts} lie in their bands{' in every copy' * several}."
        return (
            f"{'In the worst copy, ' * several}{worst.cells_outside:,} of the {counts} "
            f"{'lies' if worst.cells_outside == 1 else 'lie'} outside the bands, "
            f"the furthest by {worst.worst_outside:,g} in {_title(worst.worst_table)}."
        )

    def _verdict(self) -> str:
        gap = (
            f"Its largest gap from a target is {self.worst_gap:,.1f}, in {self.worst_table.title}."
        )
        if self.fits:
            return (
                f"The model behind them has all {self.cells:,} fitted cells in their bands. {gap}"
            )
        furthest = max(self.tables, key=lambda table: table.worst_outside)
        return (
            "The model behind them does not fit every band: it leaves "
            f"{self.cells_outside:,} of {self.cells:,} fitted cells outside, the furthest by "
            f"{furthest.worst_outside:,.1f} in {furthest.title}. {gap}"
        )

    def _coverage(self) -> str:
        if self._all_exact:
            return "IPF covered every table."
        return (
            f"IPF covered {len(self.exact_tables):,} of the {len(self.tables):,} tables, "
            "and balancing the records brought in the rest."
        )


def _title(variables: Names) -> str:
    return " × ".join(variables) or "Total"
