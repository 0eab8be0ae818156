from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from cmweb.accounts.permissions import require_role
from cmweb.extracts.permissions import series_for
from cmweb.ledger import entries, holds, incidents
from cmweb.ledger.models import Incident


class LiftForm(forms.Form):
    hold = forms.IntegerField(widget=forms.HiddenInput)
    agreed = forms.BooleanField(
        label="Their officers may learn how their records compare with ours",
        error_messages={"required": "Tick the box to lift the hold."},
    )


def series_ledger(request: HttpRequest, slug: str) -> HttpResponse:
    officer = require_role(request.user, "officer")
    series = series_for(officer, slug)
    sent = LiftForm(request.POST or None)
    if sent.is_valid():
        hold = get_object_or_404(series.holds, pk=sent.cleaned_data["hold"])
        holds.lift(actor=officer, hold=hold)
        messages.success(request, "You have lifted the hold.")
        return redirect("ledger:series", slug)
    waiting = holds.open_holds().filter(earlier=series).select_related("extract__series")
    reported = Incident.objects.filter(extract__series=series).select_related("extract")
    context = {
        "series": series,
        "entries": entries.of_series(series).select_related("extract").reverse(),
        "waiting": [
            (
                hold,
                holds.may_lift(officer, hold),
                sent
                if request.POST.get("hold") == str(hold.pk)
                else LiftForm(initial={"hold": hold.pk}, auto_id=f"%s-{hold.pk}"),
            )
            for hold in waiting.order_by("pk")
        ],
        "lifted": series.holds.exclude(lifted_at=None).select_related(
            "extract__series", "lifted_by"
        ),
        "incidents": [(each, incidents.account_of(each)) for each in reported.order_by("-pk")],
    }
    return render(request, "ledger/series.html", context)
