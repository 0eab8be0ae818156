"""Keeps one Celery worker process alive, and watches it from outside.

A thread inside the worker could not do this: compiled code can hold Python's lock for minutes,
and a process that the system kills says nothing.
"""

import logging
import os
import secrets
import socket
import subprocess
import sys
import time
from datetime import timedelta

import psutil
from django.conf import settings
from django.utils import timezone

from cmweb.jobs.models import Job, Queue, State, Worker
from cmweb.jobs.runner import OUT_OF_MEMORY, fail
from cmweb.jobs.sweeping import interrupt

logger = logging.getLogger(__name__)

# Python, the libraries and the compiled kernels, which a job's budget does not have to cover.
OVERHEAD = 600 << 20
BEAT_EVERY = 1.0
RESTART_AFTER = 1.0
CANCEL_GRACE = timedelta(seconds=3)


def process_name(role: str) -> str:
    return f"{role}-{secrets.token_hex(4)}@{socket.gethostname()}"


def beat(name: str, role: str) -> None:
    if not Worker.objects.filter(name=name).update(seen_at=timezone.now()):
        Worker.objects.create(name=name, queue=role)


class Keeper:
    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.name = ""
        self.process: psutil.Popen | None = None
        self._over_budget = False
        self._next_start = self._next_beat = 0.0

    def tick(self) -> None:
        """Call several times a second. If it raises, the next call takes up what was left."""
        if self.process is None:
            if time.monotonic() >= self._next_start:
                self._start()
        elif self.process.poll() is not None:
            self._bury()
        else:
            self._watch(self.process)

    def stop(self) -> None:
        """A job in hand goes back to the queue. Nothing of it has been kept, so nothing is lost."""
        if self.process is not None:
            self._kill(self.process)
            self._bury(counts=False)

    def _start(self) -> None:
        self.name, self._over_budget = process_name(self.queue), False
        self._next_start = time.monotonic() + RESTART_AFTER
        environment = dict(os.environ)
        if self.queue == Queue.SYNTHESIS:
            environment["CMWEB_BANDS_ONLY"] = "true"
        self.process = psutil.Popen(
            [sys.executable, "-P", "-m", "cmweb.operations.worker", self.queue, self.name],
            env=environment,
            stdin=subprocess.PIPE,  # It ends when this pipe closes, so it is never an orphan.
            stdout=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C goes to the keeper alone.
        )

    def _watch(self, process: psutil.Popen) -> None:
        if process.memory_info().rss > settings.JOB_MEMORY + OVERHEAD:
            self._over_budget = True
            self._kill(process)
        elif time.monotonic() >= self._next_beat:
            self._next_beat = time.monotonic() + BEAT_EVERY
            beat(self.name, self.queue)
            for job in Job.objects.filter(worker=self.name):
                job.held().update(heartbeat_at=timezone.now())
                if job.state == State.CANCELLED and _overstays(job):
                    self._kill(process)

    def _kill(self, process: psutil.Popen) -> None:
        if process.poll() is None:
            process.kill()
            process.wait()

    def _bury(self, *, counts: bool = True) -> None:
        assert self.process is not None
        for job in Job.objects.filter(worker=self.name, state=State.RUNNING):
            if self._over_budget:
                fail(job, OUT_OF_MEMORY)
            else:
                interrupt(job, counts=counts)
        Job.objects.filter(worker=self.name).update(worker="")
        Worker.objects.filter(name=self.name).delete()
        if counts and self.process.returncode:
            facts = {"worker": self.name, "exit_code": self.process.returncode}
            logger.warning("A worker ended", extra=facts)
        self.process.stdin.close()
        self.process = None


def _overstays(job: Job) -> bool:
    return job.finished_at is not None and timezone.now() - job.finished_at > CANCEL_GRACE
