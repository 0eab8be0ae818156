"""What a series' officers do with a release once it is out."""

from typing import cast

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from cmweb.accounts.models import User
from cmweb.extracts.permissions import series_for
from cmweb.releases import actions
from cmweb.releases.forms import AccessForm, WithdrawalForm
from cmweb.releases.models import Release


def manage(request: HttpRequest, slug: str, version: int) -> HttpResponse:
    actor, release = _actor_and_release(request, slug, version)
    named = "\n".join(release.named.order_by("email").values_list("email", flat=True))
    form = AccessForm(request.POST or None, initial={"tier": release.tier, "named": named})
    if form.is_valid():
        actions.set_access(actor=actor, release=release, **form.cleaned_data)
        messages.success(request, "Access has been changed.")
        return redirect(release.url("manage"))
    people = release.downloads.values("user__name", "user__email")
    downloaders = people.annotate(times=Count("pk"), last=Max("at")).order_by("-last")
    page = Paginator(downloaders, 50).get_page(request.GET.get("page"))
    return render(request, "releases/manage.html", {"release": release, "form": form, "page": page})


def withdraw(request: HttpRequest, slug: str, version: int) -> HttpResponse:
    actor, release = _actor_and_release(request, slug, version)
    if release.withdrawn:
        return redirect(release)
    form = WithdrawalForm(request.POST or None)
    if form.is_valid():
        actions.withdraw(actor=actor, release=release, **form.cleaned_data)
        return redirect(release)
    context = {
        "caption": release.series.title,
        "heading": f"Withdraw version {version}?",
        "lead": "Its downloads, codebook and tables will stop at once, and this cannot be undone. "
        "Its page will stay, with your reason, and those who downloaded it while signed in will "
        "be told. Its tables still count as published when later work is checked.",
        "form": form,
        "button": "Withdraw the release",
        "warning": True,
        "back": release.url("manage"),
    }
    return render(request, "ui/form_page.html", context)


def _actor_and_release(request: HttpRequest, slug: str, version: int) -> tuple[User, Release]:
    actor = cast(User, request.user)
    return actor, get_object_or_404(series_for(actor, slug).releases, version=version)
