"""From the published margins and a seed to synthetic records. Nothing else reaches them."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from synth_engine.errors import InputError
from synth_engine.margins.document import dump_margins, fingerprint
from synth_engine.margins.records import Records
from synth_engine.margins.run_settings import RunSettings, Targets, seed_for
from synth_engine.margins.tables import Margins
from synth_engine.margins.variables import Axes, names_of
from synth_engine.progress import Progress, portion, silent
from synth_engine.synthesis.balance import CLOSED, Aim, Balancer
from synth_engine.synthesis.estimate import estimate, rows_for
from synth_engine.synthesis.ipf import Model, fit
from synth_engine.synthesis.judging import judge
from synth_engine.synthesis.layout import TINY, Layout, Vector
from synth_engine.synthesis.report import FitReport
from synth_engine.synthesis.rules import Rules
from synth_engine.synthesis.sampling import Sampler
from synth_engine.synthesis.schedule import most_sweeps, schedule_for
from synth_engine.synthesis.structure import (
    CELL_BUDGET,
    PARTIAL_SHARE,
    cells_in,
    choose_structure,
    homes,
    sweep_work,
)
from synth_engine.synthesis.targets import bands_of, targets_for
from synth_engine.synthesis.workers import usable_cores

TOLERANCE = 0.05


@dataclass(frozen=True, eq=False)
class Synthesis:
    copies: tuple[Records, ...]
    report: FitReport


def synthesise(
    margins: Margins,
    settings: RunSettings = RunSettings(),  # noqa: B008 (frozen)
    *,
    seed: str | int | None = None,
    rows: int | None = None,
    memory_budget: int | None = None,
    cores: int | None = None,
    cell_budget: int = CELL_BUDGET,
    progress: Progress = silent,
) -> Synthesis:
    """Without a seed, the fingerprint of the margins is the seed.

    `memory_budget`, in bytes, and `cores` limit the threads and never change the records.
    """
    if rows is None:
        rows = rows_for(margins, settings)
    elif rows < 1:
        raise InputError("The number of rows must be at least 1.")
    needs = estimate(margins.sizes, margins.by_axes, rows, settings)
    threads = cores or usable_cores()
    source = fingerprint(dump_margins(margins)) if seed is None else seed
    seeds = tuple(seed_for(source, copy + 1) for copy in range(settings.copies))
    # Matrix products differ in their last bits with the number of threads.
    with threadpool_limits(1, "blas"):
        synthesis = _run(margins, settings, rows, seeds, cell_budget, threads, progress)
    progress("Checking the fit", 1)
    return synthesis


def _run(
    margins: Margins,
    settings: RunSettings,
    rows: int,
    seeds: tuple[int, ...],
    cell_budget: int,
    threads: int,
    progress: Progress,
) -> Synthesis:
    variables, sizes = margins.variables, margins.sizes
    rules = Rules(variables, margins.impossible)
    rules.example()
    layout = Layout(sizes, margins.by_axes, portion(progress, 0, 0.01))
    bands = bands_of(margins, layout, rules, portion(progress, 0.01, 0.02))
    targets = targets_for(
        settings.targets, margins.rule, layout, bands, portion(progress, 0.02, 0.1)
    )

    strengths = _strengths(layout, targets, rules, cell_budget)
    structure = choose_structure(sizes, strengths, cell_budget, portion(progress, 0.1, 0.12))
    model = Model(layout, structure, targets, rules)
    wanted = {*layout.tables, *rules.scopes}
    exact = len(homes(structure, wanted)) == len(wanted)
    found = fit(
        model,
        tolerance=TOLERANCE,
        most_sweeps=most_sweeps(sweep_work(sizes, structure), exact),
        # The paper's targets contradict each other, so there is no fixed point to leap to.
        accelerate=settings.targets == Targets.RECONCILED,
        progress=portion(progress, 0.12, 0.3),
    )
    fitted = model.counts(found.log_weights)

    schedule = schedule_for(settings.sampling, exact)
    # Some joint table has the fitted counts, which may not be true of the targets.
    aims = fitted if exact else targets
    # A copy as large as the total may be is held to the bands as they stand.
    scale = 1.0 if abs(rows - targets[0]) < margins.limit else rows / targets[0]
    aim = Aim.at(aims * (rows / targets[0]))
    if settings.targets == Targets.RECONCILED:
        aim = Aim(aim.targets, np.floor(bands.lower * scale), np.ceil(bands.upper * scale))
    sampler = Sampler(
        model.drawer(found.log_weights),
        rules,
        Balancer(layout, rules) if schedule else None,
        aim,
        np.where(aims > 0, found.log_weights, CLOSED),
        schedule,
    )
    samples = sampler.sample(rows, seeds, threads, portion(progress, 0.3, 1))

    slack = np.full(layout.size, 0.5)
    if not exact:
        fitted = np.mean([sample.reached for sample in samples], axis=0) / scale
        targets = aim.targets / scale
        slack *= max(1, 1 / scale)
    tables, outside = judge(margins, layout, bands, targets, fitted, set(model.covered), slack)
    report = FitReport(
        settings=settings,
        seeds=seeds,
        rows=rows,
        cell_budget=cell_budget,
        factors=tuple(names_of(variables, scope) for scope in structure.scopes),
        tables=tables,
        outside=outside,
        ending=found.ending,
        history=tuple(float(f"{gap:.4g}") for gap in found.history),
        balancing_sweeps=len(schedule),
        unconstrained=tuple(
            variable.name
            for variable, tables in zip(variables, layout.tables_with, strict=True)
            if not tables
        ),
    )
    return Synthesis(tuple(sample.records for sample in samples), report)


def _strengths(layout: Layout, targets: Vector, rules: Rules, budget: int) -> dict[Axes, float]:
    """What each table tells beyond its margins: for a pair, the mutual information."""
    expected = layout.scaled_to_margins(targets, np.ones(layout.size))
    information = layout.per_table(targets * (np.log(targets + TINY) - np.log(expected + TINY)))
    strengths = dict(zip(layout.tables, np.maximum(information, 0).tolist(), strict=True))
    # A rule outranks every table.
    first = 1 + sum(strengths.values())
    small = (
        axes for axes in rules.scopes if cells_in(layout.sizes, axes) <= budget // PARTIAL_SHARE
    )
    return strengths | dict.fromkeys(small, first)
