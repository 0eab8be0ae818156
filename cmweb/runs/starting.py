"""The last signature queues the run: its settings and seed leave nothing to choose."""

from typing import Any

from django.dispatch import receiver

from cmweb.accounts.models import User
from cmweb.activity.log import record
from cmweb.jobs.models import Queue
from cmweb.jobs.queueing import enqueue
from cmweb.reviews.models import Submission, fully_signed
from cmweb.runs.models import Run


@receiver(fully_signed)
def queue_run(actor: User, submission: Submission, **signal: Any) -> None:
    job = enqueue(
        "runs.synthesise",
        queue=Queue.SYNTHESIS,
        title="Drawing synthetic records",
        subject=submission.pk,
        actor=actor,
        series_id=submission.series.pk,
    )
    Run.objects.create(submission=submission, job=job)
    record(actor=actor, action="run.queued", series_id=submission.series.pk, subject=submission)
