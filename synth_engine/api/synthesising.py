"""Synthetic records as pandas frames."""

from typing import TYPE_CHECKING, Any

from synth_engine.api.files import FilePath, read_margins
from synth_engine.errors import checked
from synth_engine.margins.run_settings import RunSettings
from synth_engine.margins.tables import Margins
from synth_engine.progress import Progress, silent
from synth_engine.synthesis import pipeline
from synth_engine.synthesis.report import FitReport

if TYPE_CHECKING:
    import pandas as pd


def synthesise(margins: Margins | FilePath, **options: Any) -> "pd.DataFrame":
    """One copy, with the options of `synthesise_copies`. `attrs["fit"]` says how well it fits."""
    (frame,), report = synthesise_copies(margins, copies=1, **options)
    frame.attrs["fit"] = report.summary
    return frame


def synthesise_copies(
    margins: Margins | FilePath,
    copies: int,
    *,
    targets: str = "reconciled",
    sampling: str = "balanced",
    seed: int | str | None = None,
    rows: int | None = None,
    progress: Progress = silent,
) -> tuple[list["pd.DataFrame"], FitReport]:
    """Without a seed, the fingerprint decides the draw, as it does for a release."""
    settings = checked("The run", RunSettings, targets=targets, sampling=sampling, copies=copies)
    made = pipeline.synthesise(
        read_margins(margins), settings, seed=seed, rows=rows, progress=progress
    )
    return [records.to_frame() for records in made.copies], made.report
