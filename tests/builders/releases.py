from cmweb.releases import actions
from tests.builders import plans, reviews, runs
from tests.builders.jobs import run_jobs


def prepared(submission, actor, **choices):
    """The built package of a submission whose run is ready."""
    choices.setdefault("change_note", "Built for a test.")
    package = actions.prepare(actor=actor, submission=submission, **choices)
    run_jobs()
    package.refresh_from_db()
    assert package.sha256, package.job.failure
    return package


def released(submission, approver, *, tier="signed-in", named=(), **choices):
    """Takes a submission whose run is ready. `choices` are those of `actions.prepare`."""
    package = prepared(submission, approver, **choices)
    return actions.approve(
        actor=approver, submission=submission, sha256=package.sha256, tier=tier, named=named
    )


def ready(officer, reviewer, extract, **plan):
    """A submission whose run waits for approval. `plan` holds arguments of `plans.plan`."""
    submission = reviews.signed(reviews.submitted(plans.plan(officer, extract, **plan)), reviewer)
    runs.ready(submission)
    return submission
