"""From a fitted model to copies of the records. The number of threads changes no byte."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from synth_engine.margins.records import Codes, Records, code_type
from synth_engine.progress import Progress
from synth_engine.synthesis.balance import Aim, Balancer
from synth_engine.synthesis.layout import Vector
from synth_engine.synthesis.networks import Draw
from synth_engine.synthesis.rules import Rules
from synth_engine.synthesis.schedule import Schedule, blocks_of
from synth_engine.synthesis.workers import Tick, Workers

DRAW_ROWS = 32_768
REDRAWS = 8


@dataclass(frozen=True, eq=False)
class Sample:
    records: Records
    # The counts that balancing reached, before any resampling.
    reached: Vector | None


@dataclass(frozen=True, eq=False)
class Sampler:
    draw: Draw
    rules: Rules
    balancer: Balancer | None
    aim: Aim
    log_weights: Vector
    schedule: Schedule

    def sample(
        self, rows: int, seeds: tuple[int, ...], threads: int, progress: Progress
    ) -> list[Sample]:
        variables = tuple(self.rules.variables)
        workers = Workers(threads, rows * len(seeds) * (1 + len(self.schedule)), progress)
        blocks = blocks_of(rows)
        copies = [np.zeros((len(variables), rows), dtype=code_type(variables)) for _ in seeds]
        streams = [np.random.default_rng(seed).spawn(len(blocks) + 1) for seed in seeds]
        started = [
            partial(self._start, codes, block, rng, workers.tick)
            for codes, rngs in zip(copies, streams, strict=True)
            for block, rng in zip(blocks, rngs, strict=False)
        ]
        learnt = workers.run("Drawing the records", started)
        finishing = [
            partial(
                self._finish, codes, learnt[start : start + len(blocks)], rngs[-1], workers.tick
            )
            for codes, rngs, start in zip(
                copies, streams, range(0, len(learnt), len(blocks)), strict=True
            )
        ]
        reached = workers.run("Balancing the records", finishing) if self.balancer else None
        return [
            Sample(Records(variables, codes), reached[copy] if reached else None)
            for copy, codes in enumerate(copies)
        ]

    def _start(self, codes: Codes, block: range, rng: np.random.Generator, tick: Tick) -> Vector:
        for start in block[::DRAW_ROWS]:
            part = codes[:, start : min(start + DRAW_ROWS, block.stop)]
            self._draw_possible(part, rng)
            tick(part.shape[1])
        if not self.balancer:
            return self.log_weights
        share = Aim.at(self.aim.targets * (len(block) / codes.shape[1]))
        return self.balancer.balance(
            codes, block, share, self.log_weights, self.schedule.apart, rng, tick
        )

    def _finish(
        self, codes: Codes, learnt: list[Vector], rng: np.random.Generator, tick: Tick
    ) -> Vector:
        assert self.balancer
        rows, log_weights = range(codes.shape[1]), sum(learnt) / np.float64(len(learnt))
        balance = partial(self.balancer.balance, codes, rows, rng=rng, tick=tick)
        balance(self.aim, log_weights, self.schedule.together)
        reached = self.balancer.count(codes, rows, tick)
        if self.schedule.resampled:
            picks = rng.integers(len(rows), size=len(rows))
            for column in codes:
                column[:] = column[picks]
                tick(0)
            drawn = Aim.at(self.balancer.count(codes, rows, tick))
            balance(drawn, log_weights, self.schedule.resampled)
        return reached

    def _draw_possible(self, codes: Codes, rng: np.random.Generator) -> None:
        """A model may not hold every rule. A record that keeps breaking one copies a sound one."""
        self.draw(codes, rng)
        broken = np.flatnonzero(self._breaking(codes))
        for _ in range(REDRAWS):
            if not len(broken):
                return
            again = codes[:, broken]
            self.draw(again, rng)
            codes[:, broken] = again
            broken = broken[self._breaking(again)]
        sound = np.delete(codes, broken, axis=1)
        if not sound.size:
            sound = np.array(self.rules.example(), dtype=codes.dtype)[:, None]
        codes[:, broken] = sound[:, rng.integers(sound.shape[1], size=len(broken))]

    def _breaking(self, codes: Codes) -> np.ndarray:
        records = Records(tuple(self.rules.variables), codes)
        broken = np.zeros(len(records), dtype=bool)
        for ban in self.rules.bans:
            broken |= records.breaking(ban.rule)
        return broken
