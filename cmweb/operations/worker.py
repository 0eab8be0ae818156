"""The process that a Keeper starts: a Celery worker that runs one job at a time."""

import logging
import os
import resource
import sys
import threading

import django
import psutil
from celery import signals

logger = logging.getLogger("cmweb.operations.worker")

# A worker that holds more than this after a job makes way for a fresh one.
IDLE_MEMORY = 1 << 30


def main(queue: str, name: str) -> None:
    threading.Thread(target=_end_with_keeper, daemon=True).start()
    os.nice(10)  # Pages come first.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would hold records.
    django.setup()
    logging.captureWarnings(True)
    threading.excepthook = lambda fault: logger.error("A thread failed", exc_info=fault.exc_value)

    from cmweb.celery import app
    from cmweb.operations.warming import warm

    try:
        warm(queue)
    except Exception:
        logger.exception("Warming up failed")
    app.Worker(
        hostname=name,
        queues=[queue],
        pool_cls="solo",
        concurrency=1,
        quiet=True,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    ).start()


def _end_with_keeper() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


@signals.setup_logging.connect
def _keep_the_site_logging(**_: object) -> None:
    """Having a receiver stops Celery from setting up logs of its own, which quote exceptions."""


@signals.task_failure.connect
def _end_if_unrecorded(exception: Exception, **_: object) -> None:
    """The job's row may still say "running". Once this process is gone, its keeper mends that."""
    from django.db import Error

    if isinstance(exception, Error):
        logger.error("The database failed during a job", exc_info=exception)
        os._exit(1)


@signals.task_postrun.connect
def _end_if_swollen(**_: object) -> None:
    from django.conf import settings

    if psutil.Process().memory_info().rss > min(IDLE_MEMORY, settings.JOB_MEMORY + (400 << 20)):
        os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
