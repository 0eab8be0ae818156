import hashlib
from typing import Self

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone

ROLES = {
    "officer": "Prepares, reviews and releases data, in the series that they belong to",
    "researcher": "Downloads releases, and can be named for those with restricted access",
    "auditor": "Reads the activity log and the sign-off record",
    "administrator": "Manages accounts, membership of series and policies",
}


class User(AbstractBaseUser):
    """Closed but never deleted, so that what a person signed keeps their name."""

    email = models.EmailField(unique=True)
    name = models.CharField(max_length=150)
    is_active = models.BooleanField(default=True)
    is_officer = models.BooleanField(default=False)
    is_researcher = models.BooleanField(default=False)
    is_auditor = models.BooleanField(default=False)
    is_administrator = models.BooleanField(default=False)
    # Raising it ends every session of the account.
    session_epoch = models.PositiveIntegerField(default=0)

    USERNAME_FIELD = "email"
    objects = BaseUserManager["User"]()

    def __str__(self) -> str:
        return self.name

    @property
    def roles(self) -> list[str]:
        return [role for role in ROLES if getattr(self, f"is_{role}")]

    @property
    def awaited(self) -> bool:
        """Invited, and yet to take the account up."""
        return self.last_login is None and not self.has_usable_password()

    @property
    def needs_second_factor(self) -> bool:
        exempt = settings.DEMO or not settings.SECOND_FACTOR_REQUIRED
        return not exempt and (self.is_officer or self.is_administrator)

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}:{self.session_epoch}"


class Credential(models.Model):
    """A random secret that is handed out once. Only its hash is kept."""

    secret_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    class Meta:
        abstract = True

    @staticmethod
    def hash_of(secret: str) -> str:
        return hashlib.sha256(secret.encode()).hexdigest()

    @classmethod
    def find(cls, secret: str) -> Self | None:
        """The credential, if it is in force and its account is open."""
        in_force = cls._default_manager.filter(expires_at__gt=timezone.now(), user__is_active=True)
        return in_force.select_related("user").filter(secret_hash=cls.hash_of(secret)).first()

    @property
    def expired(self) -> bool:
        return self.expires_at <= timezone.now()


class Invitation(Credential):
    """A link with which a person chooses their password. Using it deletes it."""

    user = models.OneToOneField(User, models.CASCADE, related_name="invitation")

    def __str__(self) -> str:
        return f"Invitation for {self.user}"


class Token(Credential):
    """A personal token for the API."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    label = models.CharField(max_length=80)
    last_used_on = models.DateField(null=True)

    def __str__(self) -> str:
        return self.label
