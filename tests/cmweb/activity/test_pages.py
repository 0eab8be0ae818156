import csv
import hashlib
import json

import pytest
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from cmweb.activity.log import record, withholding
from cmweb.activity.models import Entry
from tests.harness.tampering import unprotected_log


@pytest.fixture
def client(as_user, auditor, officer, reviewer, series):
    record(actor=officer, action="plan.saved", series_id=series.pk, subject=series)
    reviewer.name = '=HYPERLINK("x") <b>'
    record(actor=reviewer, action="submission.signed", round=1)
    return as_user(auditor)


def test_each_filter_narrows_the_log(client, series):
    def found(**query):
        return [
            entry.number for entry in client.get(reverse("activity:log"), query).context["page"]
        ]

    today = timezone.localdate()
    assert found() == found(since=today, until=today) == [2, 1]
    assert found(who="REVIEWER@") == found(action="signed") == [2]
    assert found(series=series.pk) == found(subject=f"series:{series.pk}") == [1]
    assert found(until="2001-01-01") == found(since="yesterday") == []


def test_the_spreadsheet_runs_no_formula_and_its_export_is_logged(client):
    text = client.get(reverse("activity:export")).getvalue().decode("utf-8-sig")
    first, second, third = csv.DictReader(text.splitlines())
    assert first["series"] == "Labour survey"
    assert second["actor"].startswith("'=HYPERLINK")
    assert third["action"] == "log.exported"


def test_the_exact_export_is_enough_to_recompute_the_chain(client):
    lines = client.get(reverse("activity:export-exact")).getvalue().splitlines()
    previous = "0" * 64
    for line in lines:
        version, *fields, stored = json.loads(line).values()
        text = json.dumps([version, previous, *fields], separators=(",", ":"))
        previous = hashlib.sha256(text.encode()).hexdigest()
        assert previous == stored
    assert len(lines) == 3


def test_the_page_verifies_the_log(client):
    url = reverse("activity:verify")
    assert "The log is sound" in client.post(url).text
    assert "A checkpoint is" in client.post(url, {"checkpoint": "2:ab"}).text
    with unprotected_log():
        Entry.objects.filter(number=1).update(actor="")
    assert "Entry 1 has been altered" in client.post(url).text


def test_withheld_entries_are_neither_shown_nor_exported(client):
    def signatures(user, **signal):
        return Q(action="submission.signed")

    withholding.connect(signatures)
    try:
        for name in ("log", "export", "export-exact"):
            content = client.get(reverse(f"activity:{name}")).getvalue()
            assert b"plan.saved" in content and b"submission.signed" not in content
    finally:
        withholding.disconnect(signatures)
