"""Only the officers of a series may see or touch anything in it."""

from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404

from cmweb.accounts.models import User
from cmweb.accounts.permissions import require_role
from cmweb.extracts.models import Extract, Series


def require_member(user: User, series: Series) -> None:
    require_role(user, "officer")
    if not series.officers.filter(pk=user.pk).exists():
        raise PermissionDenied("Only the officers of this series can do that.")


def series_for(user: User, slug: str) -> Series:
    require_role(user, "officer")
    return get_object_or_404(Series, slug=slug, officers=user)


def extract_for(user: User, extract_id: int) -> Extract:
    require_role(user, "officer")
    extracts = Extract.objects.select_related("series")
    return get_object_or_404(extracts, pk=extract_id, series__officers=user)
