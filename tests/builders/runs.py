import numpy as np

from cmweb.runs.models import Run
from tests.builders import extracts, plans, reviews
from tests.builders.jobs import run_jobs


def ready(submission):
    """Waits for a signed submission's run and its comparison with the truth. Returns the Run."""
    run_jobs()
    submission.refresh_from_db()
    run = Run.objects.get(submission=submission)
    run.submission = submission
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
