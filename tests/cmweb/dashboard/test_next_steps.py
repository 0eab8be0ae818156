from django.urls import reverse

from tests.builders import extracts, plans, releases, reviews, runs


def test_a_lone_officer_is_told_whom_to_ask(officer, administrator, series, as_user):
    plan, client = plans.plan(officer, extracts.upload(officer, series)), as_user(officer)
    pages = [series.get_absolute_url(), plan.get_absolute_url()]
    assert not any("needs another officer" in client.get(url).text for url in pages)
    series.officers.set([officer])
    assert all("needs another officer" in client.get(url).text for url in pages)
    assert administrator.email in client.get(reverse("extracts:members", args=[series.slug])).text


def test_the_next_extract_starts_from_the_released_plan(officer, reviewer, series, as_user):
    plan, client = plans.plan(officer, extracts.upload(officer, series)), as_user(officer)
    submission = reviews.signed(reviews.submitted(plan), reviewer)
    runs.ready(submission)
    releases.released(submission, reviewer)

    def offered(extract):
        return client.get(reverse("plans:start", args=[extract.pk])).context["form"]["source"]

    assert offered(extracts.upload(officer, series)).value() == str(plan.pk)
    assert offered(plan.extract).value() == "suggested"
    page = client.get(plan.get_absolute_url()).text
    assert reverse("plans:copy", args=[plan.pk]) in page
    assert 'aria-current="true">Series<' in page
