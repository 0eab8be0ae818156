from cmweb.runs.actions import queue_run
from tests.builders.jobs import run_jobs


def ready(submission, actor=None):
    """Runs a signed submission, and compares it with the truth. Returns its Run."""
    run = queue_run(actor=actor or submission.submitted_by, submission=submission)
    run_jobs()
    submission.refresh_from_db()
    run.refresh_from_db()
    assert run.finished, run.job.failure
    return run
