"""Who may act."""

from typing import Any

from django.core.exceptions import PermissionDenied

from cmweb.accounts.models import User


def require_role(user: Any, *roles: str) -> User:
    """Returns the user, if their account is open and holds any of the roles."""
    if isinstance(user, User) and user.is_active and set(roles) & set(user.roles):
        return user
    raise PermissionDenied(f"This needs the role of {' or '.join(roles)}.")


def require_administrator_of(actor: Any, person: User) -> None:
    """Administrators manage everybody's access but their own."""
    require_role(actor, "administrator")
    if mailbox(actor.email) == mailbox(person.email):
        raise PermissionDenied("You cannot change your own access. Ask another administrator.")


def mailbox(email: str) -> str:
    """The address without a +tag, as mail to either reaches the same person."""
    local, _, domain = email.lower().rpartition("@")
    return f"{local.partition('+')[0]}@{domain}"
