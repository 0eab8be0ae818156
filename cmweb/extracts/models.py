from django.db import models

from cmweb.accounts.models import User


class Series(models.Model):
    """One population and purpose. Its title and description are public once it has a release."""

    slug = models.SlugField(max_length=80, unique=True)
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    officers = models.ManyToManyField(User, related_name="series")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.title


class Extract(models.Model):
    """An uploaded file. All that is known of its content is in the confidential store."""

    series = models.ForeignKey(Series, models.PROTECT, related_name="extracts")
    number = models.PositiveIntegerField()
    uploaded_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    uploaded_at = models.DateTimeField(auto_now_add=True)
    expires_on = models.DateField()
    deleted_at = models.DateTimeField(null=True)
    wrapped_key = models.BinaryField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["series", "number"], name="extract_number")]

    def __str__(self) -> str:
        return f"Extract {self.number}"
