from django.db import models

from cmweb.accounts.models import User
from cmweb.extracts.models import Extract


class PolicyVersion(models.Model):
    """One version of a named policy. An edit adds a version and changes none."""

    name = models.CharField(max_length=100)
    version = models.PositiveIntegerField()
    values = models.JSONField()

    def __str__(self) -> str:
        return f"{self.name}, version {self.version}"


class Plan(models.Model):
    extract = models.ForeignKey(Extract, models.PROTECT, related_name="plans")
    number = models.PositiveIntegerField()
    current = models.ForeignKey("Revision", models.PROTECT, null=True, related_name="+")
    # Set while a submission of this plan is under way, released or rejected.
    locked = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Plan {self.number}"


class Revision(models.Model):
    """A plan's choices at one moment, sealed under its extract's key. Never changed."""

    plan = models.ForeignKey(Plan, models.PROTECT, related_name="revisions")
    previous = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    policy = models.ForeignKey(PolicyVersion, models.PROTECT, related_name="+")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    made_at = models.DateTimeField(auto_now_add=True)
    sealed_draft = models.BinaryField()

    def __str__(self) -> str:
        return f"Revision {self.pk}"
