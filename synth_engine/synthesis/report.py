"""What a run did and how well it kept to the bands. All of it follows from public inputs."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from synth_engine.margins.run_settings import RunSettings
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
        return " × ".join(self.variables) or "Total"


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
        return not self.cells_outside

    @property
    def summary(self) -> str:
        sentences = [self._verdict(), self._coverage()]
        if self.unconstrained:
            sentences.append(
                f"No table holds {', '.join(self.unconstrained)}, "
                "so the possible levels were drawn with equal chances."
            )
        return " ".join(sentences)

    def _verdict(self) -> str:
        gap = (
            f"The largest gap from a target is {self.worst_gap:,.1f}, in {self.worst_table.title}."
        )
        if self.fits:
            return f"All {self.cells:,} fitted cells lie in their bands. {gap}"
        furthest = max(self.tables, key=lambda table: table.worst_outside)
        return (
            f"The result does not fit every band: it leaves {self.cells_outside:,} of "
            f"{self.cells:,} fitted cells outside, the furthest by {furthest.worst_outside:,.1f} "
            f"in {furthest.title}. {gap}"
        )

    def _coverage(self) -> str:
        exact = len(self.exact_tables)
        if exact == len(self.tables):
            return "IPF covered every table."
        return (
            f"IPF covered {exact:,} of the {len(self.tables):,} tables, "
            "and balancing the records brought in the rest."
        )
