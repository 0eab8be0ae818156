from django.db import models

from cmweb.accounts.models import User
from cmweb.plans.models import Plan, Revision


class State(models.TextChoices):
    IN_REVIEW = "in_review"
    RETURNED = "returned"
    RECALLED = "recalled"
    REJECTED = "rejected"
    SIGNED = "signed"
    READY = "ready"
    DECLINED = "declined"
    RELEASED = "released"
    WITHDRAWN = "withdrawn"


class Submission(models.Model):
    """A frozen plan. It carries the workflow's state from review to withdrawal."""

    plan = models.ForeignKey(Plan, models.PROTECT, related_name="submissions")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    round = models.PositiveIntegerField()
    state = models.CharField(max_length=20, choices=State, default=State.IN_REVIEW)
    state_since = models.DateTimeField(auto_now_add=True)
    submitted_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    fingerprint = models.CharField(max_length=64)
    # Public once released, and in the clear because the synthesis worker has no key.
    policy = models.JSONField()
    run_settings = models.JSONField()

    def __str__(self) -> str:
        return f"Round {self.round}"
