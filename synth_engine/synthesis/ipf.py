"""Iterative proportional fitting on a network of factors, with Anderson acceleration."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from synth_engine.errors import InputError
from synth_engine.margins.tables import impossible_cells
from synth_engine.margins.variables import Axes
from synth_engine.progress import Progress, silent
from synth_engine.synthesis.layout import TINY, Layout, Vector
from synth_engine.synthesis.networks import Draw, network_for
from synth_engine.synthesis.projection import Cascade, Projection
from synth_engine.synthesis.report import Ending
from synth_engine.synthesis.rules import Rules
from synth_engine.synthesis.structure import Structure, homes

STAGE = "Fitting the tables"
MEMORY = 12
# The steps that the acceleration remembers hold no more cells than this.
MEMORY_CELLS = 20_000_000
# A fit has stalled when this many sweeps have not cut its error by a fiftieth.
PATIENCE = 15


class Model:
    """The joint table: in each cell, the product of one weight from every covered table."""

    def __init__(
        self, layout: Layout, structure: Structure, targets: Vector, rules: Rules | None = None
    ) -> None:
        self.layout, self._structure = layout, structure
        self.covered = list(homes(structure, layout.tables))
        self._network = network_for(layout.sizes, structure)
        fitted = layout.outermost_of(self.covered)
        self._cascades = self._cascades_for(fitted)
        self.targets, self._total = targets * layout.marks(fitted), targets[0]
        self._live = self.targets > 0
        self._bans = []
        if rules:
            impossible = [ban.rule for ban in rules.bans]
            for axes, home in homes(structure, rules.scopes).items():
                allowed = 1.0 - impossible_cells(rules.variables, impossible, axes).ravel()
                projection = Projection(layout.sizes, structure.scopes[home], axes)
                self._bans.append((home, projection, allowed))

    def sweep(self, log_weights: Vector) -> tuple[Vector, Vector, float]:
        """Fits each table once. Gives the step taken, the counts met, and the loss before it.

        Each table's log-weights are kept at a mean of zero under its targets. The negative
        log-likelihood, which IPF lowers, is then the logarithm of the joint table's sum.
        """
        self._load(log_weights)
        met = np.zeros(self.layout.size)
        for index, face in self._network.faces(self._total):
            self._cascades[index].fit(face, self.targets, met)
        moved = self._live & (met > TINY)
        step = np.log(np.divide(self.targets, met, out=np.ones_like(met), where=moved))
        step -= self.layout.per_cell(self.layout.per_table(step * self.targets) / self._total)
        return step * self._live, met, self._network.log_mass

    def counts(self, log_weights: Vector) -> Vector:
        """The fitted counts of every covered table."""
        self._load(log_weights)
        counts, cascades = np.zeros(self.layout.size), self._cascades_for(self.covered)
        for index, face in self._network.faces(self._total):
            cascades[index].measure(face, counts)
        return counts

    def drawer(self, log_weights: Vector) -> Draw:
        self._load(log_weights)
        return self._network.drawer()

    def _load(self, log_weights: Vector) -> None:
        weights = np.exp(log_weights) * self._live
        for factor, cascade in zip(self._network.factors, self._cascades, strict=True):
            factor.fill(1)
            cascade.multiply(factor, weights)
        for home, projection, allowed in self._bans:
            projection.spread(self._network.factors[home], allowed)

    def _cascades_for(self, tables: Iterable[Axes]) -> list[Cascade]:
        housed: list[list[Axes]] = [[] for _ in self._structure.scopes]
        for axes, home in homes(self._structure, tables).items():
            housed[home].append(axes)
        return [
            Cascade(self.layout, scope, tables)
            for scope, tables in zip(self._structure.scopes, housed, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Fit:
    log_weights: Vector
    history: list[float]
    ending: Ending


def fit(
    model: Model,
    *,
    tolerance: float,
    most_sweeps: int,
    accelerate: bool = True,
    progress: Progress = silent,
) -> Fit:
    """Sweeps until no count is further from its target than `tolerance`, or none gets nearer."""
    targets = model.targets
    mixer = Anderson(np.sqrt(targets), min(MEMORY, MEMORY_CELLS // len(targets)) * accelerate)
    current = plain = best = np.zeros(len(targets))
    history: list[float] = []
    least = mark = loss = np.inf
    idle, ending = 0, Ending.CAPPED
    for sweep in range(most_sweeps):
        progress(STAGE, sweep / most_sweeps)
        with np.errstate(all="ignore"):
            step, met, new_loss = model.sweep(current)
        sound = np.isfinite(new_loss) and np.isfinite(step).all()
        if current is not plain and not (sound and new_loss <= loss + 1e-12):
            # The safeguard: a leap that lost likelihood gives way to the plain step.
            current = plain
            mixer.forget()
            continue
        if not sound:
            ending = Ending.STALLED
            break
        gaps = np.abs(met - targets)
        history.append(float(gaps.max()))
        loss, plain = new_loss, current + step
        error = gaps @ (gaps / (targets + 1))
        if error < least or not accelerate:
            least, best = error, plain
        mark, idle = (error, 0) if error < 0.98 * mark else (mark, idle + 1)
        if history[-1] <= tolerance:
            best, ending = plain, Ending.CONVERGED
            break
        if idle >= PATIENCE:
            ending = Ending.STALLED
            break
        current = mixer.leap(plain, step)
    with np.errstate(all="ignore"):
        possible = np.isfinite(model.sweep(best)[2])
    if not possible:
        raise InputError(
            "The tables contradict each other: their empty cells leave no possible record."
        )
    return Fit(best, history, ending)


class Anderson:
    """Mixes the last few results so that their steps cancel as nearly as they can."""

    def __init__(self, scale: Vector, memory: int) -> None:
        self._scale = scale
        self._results, self._steps = np.empty((2, memory, len(scale)))
        self._products = np.empty((memory, memory))
        self._last: tuple[Vector, Vector] | None = None
        self._count = 0

    def forget(self) -> None:
        self._last, self._count = None, 0

    def leap(self, result: Vector, step: Vector) -> Vector:
        step = step * self._scale
        last, self._last = self._last, (result, step)
        if last is None or not len(self._steps):
            return result
        slot = self._count % len(self._steps)
        self._results[slot], self._steps[slot] = result - last[0], step - last[1]
        self._count += 1
        steps = self._steps[: self._count]
        held = len(steps)
        self._products[slot, :held] = self._products[:held, slot] = steps @ steps[slot]
        products = self._products[:held, :held]
        ridge = np.diag(1e-8 * products.diagonal() + TINY)
        return result - np.linalg.solve(products + ridge, steps @ step) @ self._results[:held]
