from datetime import datetime, time
from typing import Any

from django import forms
from django.apps import apps
from django.db.models import QuerySet
from django.utils import timezone

from cmweb.activity.chain import START, Checkpoint
from cmweb.activity.log import readable_by
from cmweb.activity.models import Entry


def series_titles() -> dict[int, str]:
    # Looked up by name because that app comes after this one, and writes to it.
    every = apps.get_model("extracts", "Series").objects
    return dict(every.order_by("title").values_list("pk", "title"))


class LogFilter(forms.Form):
    who = forms.CharField(label="Name or e-mail address", required=False)
    action = forms.CharField(label="Action, or part of one", required=False)
    series = forms.TypedChoiceField(coerce=int, required=False)
    subject = forms.CharField(required=False, widget=forms.HiddenInput)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.titles = series_titles()
        self.fields["series"].choices = [("", "Any"), *self.titles.items()]  # type: ignore[attr-defined]

    def entries(self, user: Any) -> QuerySet[Entry]:
        """Nothing if the filter is faulty, so that a slip is not mistaken for an answer."""
        if not self.is_valid():
            return Entry.objects.none()
        chosen, zone = self.cleaned_data, timezone.get_current_timezone()
        conditions = {
            "actor__icontains": chosen["who"],
            "action__icontains": chosen["action"].replace(" ", "_"),
            "series_id": chosen["series"],
            "subject": chosen["subject"],
            "at__gte": chosen["since"] and datetime.combine(chosen["since"], time.min, zone),
            "at__lte": chosen["until"] and datetime.combine(chosen["until"], time.max, zone),
        }
        return readable_by(user).filter(
            **{name: value for name, value in conditions.items() if value}
        )


class VerifyForm(forms.Form):
    checkpoint = forms.CharField(
        label="An earlier checkpoint (optional)",
        help_text="With one, the check also shows whether the log was cut short or rewritten.",
        required=False,
    )

    def clean_checkpoint(self) -> Checkpoint:
        try:
            return Checkpoint.parse(self.cleaned_data["checkpoint"] or str(START))
        except ValueError:
            raise forms.ValidationError(
                "A checkpoint is a number, a colon and 64 letters and digits"
            ) from None
