"""Fifty people browse and download over loopback, while two workers do twenty runs of Adult 11.

The site is `cmweb serve`: one process and SQLite. Each person asks for a page at a random moment,
once a second on average, which is several times as often as someone who reads the pages.
"""

import argparse
import random
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import requests

from tests.data import ADULT
from tests.deployment import sites

RESEARCHERS, OFFICERS, RUNS = 40, 10, 20
TARGET_MS = 500
MOST_SECONDS = 150


class Timing(NamedTuple):
    page: str
    milliseconds: float
    ok: bool


def browse(
    visitor: sites.Visitor, pages: dict[str, str], pause: float, seed: int, over: threading.Event
) -> list[Timing]:
    draw, timings = random.Random(seed), []
    while not over.wait(draw.expovariate(1 / pause)):
        page = draw.choice(list(pages))
        start = time.perf_counter()
        try:
            ok = visitor.get(pages[page]).status_code == 200
        except requests.RequestException:
            ok = False
        timings.append(Timing(page, 1000 * (time.perf_counter() - start), ok))
    return timings


def people(site: Any, release: str, submission: int) -> list[tuple[sites.Visitor, dict[str, str]]]:
    public = {
        "catalogue": "/releases/",
        "version": release,
        "codebook": f"{release}codebook/",
        "table": f"{release}tables/20/",
        "API": "/api/releases",
        "download": f"{release}download/",
    }
    private = {
        "my work": "/",
        "review": f"/submissions/{submission}/",
        "result": f"/submissions/{submission}/result/",
        "status": "/status/",
    }
    sessions = [(site.inside.researcher_with_terms(f"r{n}"), public) for n in range(RESEARCHERS)]
    sessions += [(site.inside.session("reviewer"), private) for _ in range(OFFICERS)]
    return [(site.visitor(session), pages) for session, pages in sessions]


def percentile_95(timings: list[Timing]) -> float:
    return statistics.quantiles([each.milliseconds for each in timings], n=20)[-1]


def report(timings: list[Timing], seconds: float) -> None:
    print(f"{'page':<12}{'requests':>10}{'errors':>8}{'median ms':>11}{'95% ms':>9}")
    for page in [*sorted({each.page for each in timings}), "all"]:
        these = [each for each in timings if page in (each.page, "all")]
        median = statistics.median(each.milliseconds for each in these)
        errors = sum(not each.ok for each in these)
        print(f"{page:<12}{len(these):>10}{errors:>8}{median:>11.0f}{percentile_95(these):>9.0f}")
    print(f"{len(timings) / seconds:.0f} requests a second for {seconds:.0f} s, all during runs")
    print(f"Target: no error, and 95% under {TARGET_MS} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ADULT.parent)
    parser.add_argument("--pause", type=float, default=1, help="mean seconds between requests")
    parser.add_argument("--scale", type=float, default=10, help="a run's size, in Adults")
    options = parser.parse_args()
    recipe = str(ADULT.with_name("adult_11.toml"))

    with (
        tempfile.TemporaryDirectory() as folder,
        sites.embedded(Path(folder), "--synthesis-workers", "2") as site,
    ):
        extract = site.inside.upload(str((options.data / ADULT.name).resolve()))
        first = site.inside.submitted(extract, {}, recipe)
        visitors = people(site, site.inside.released(first), first)
        waiting = [
            site.inside.submitted(extract, {"scale": options.scale}, recipe) for _ in range(RUNS)
        ]

        over = threading.Event()
        with ThreadPoolExecutor(len(visitors)) as pool:
            jobs = [site.inside.start_run(each) for each in waiting]
            start = time.perf_counter()
            browsing = [
                pool.submit(browse, visitor, pages, options.pause, seed, over)
                for seed, (visitor, pages) in enumerate(visitors)
            ]
            try:
                while site.inside.unfinished_runs() and time.perf_counter() - start < MOST_SECONDS:
                    time.sleep(0.25)
            finally:
                over.set()
            seconds = time.perf_counter() - start
        timings = [timing for each in browsing for timing in each.result()]
        once = sum(
            site.inside.job(job)["attempt"] == site.inside.endings(submission) == 1
            for job, submission in zip(jobs, waiting, strict=True)
        )

    report(timings, seconds)
    print(f"Runs that started once and completed once: {once} (target {RUNS})")
    met = once == RUNS and all(each.ok for each in timings) and percentile_95(timings) < TARGET_MS
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
