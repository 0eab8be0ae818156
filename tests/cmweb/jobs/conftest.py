import sys
from types import SimpleNamespace

import pytest

from cmweb.jobs.models import Queue
from cmweb.jobs.queueing import enqueue


@pytest.fixture
def job_of(db, monkeypatch):
    """Queues a job whose task is the given function."""

    def queue(task, queue=Queue.SYNTHESIS, **more):
        tasks = SimpleNamespace(task=task, __spec__=SimpleNamespace())
        monkeypatch.setitem(sys.modules, "cmweb.example.tasks", tasks)
        return enqueue("example.task", queue=queue, title="Working", subject=7, **more)

    return queue
