import numpy as np

from cmweb.runs.actions import queue_run
from tests.builders import extracts, plans, reviews
from tests.builders.jobs import run_jobs


def ready(submission, actor=None):
    """Runs a signed submission, and compares it with the truth. Returns its Run."""
    run = queue_run(actor=actor or submission.submitted_by, submission=submission)
    run_jobs()
    submission.refresh_from_db()
    run.refresh_from_db()
    assert run.finished, run.job.failure
    return run


def signed_survey(officer, reviewer, series):
    """600 people, for whom pay follows area and shift together, which no pair of them shows."""
    draws = np.random.default_rng(5).integers(2, size=(600, 3)).tolist()
    lines = [
        f"{('north', '<i>south</i>')[area]},{('day', 'night')[shift]},{('no', 'yes')[car]},"
        f"{('low', 'high')[area ^ shift]}\n"
        for area, shift, car in draws
    ]
    extract = extracts.upload(officer, series, "".join(["area,shift,car,pay\n", *lines]).encode())
    return reviews.signed(reviews.submitted(plans.plan(officer, extract)), reviewer)
