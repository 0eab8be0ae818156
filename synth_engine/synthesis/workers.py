"""Runs compiled work on several threads, while the calling thread reports and can cancel."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from threading import Event, Lock
from typing import TypeVar

from synth_engine.progress import Progress

Result = TypeVar("Result")
# Told how much work has just been done. It raises once the run is cancelled.
Tick = Callable[[float], None]

REPORT_SECONDS = 0.2


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """`work` is the sum of all the ticks to come."""

    def __init__(self, threads: int, work: float, progress: Progress) -> None:
        self._threads, self._work, self._progress = threads, work, progress
        self._done, self._lock, self._stopped = 0.0, Lock(), Event()

    def tick(self, work: float) -> None:
        if self._stopped.is_set():
            raise CancelledError
        with self._lock:
            self._done += work

    def run(self, stage: str, tasks: Sequence[Callable[[], Result]]) -> list[Result]:
        with ThreadPoolExecutor(self._threads) as pool:
            futures = [pool.submit(task) for task in tasks]
            try:
                pending = set(futures)
                while pending:
                    self._progress(stage, min(self._done / self._work, 1))
                    finished, pending = wait(pending, REPORT_SECONDS, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
            except BaseException:
                self._stopped.set()
                pool.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]
