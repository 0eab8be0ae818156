import pytest
from django.urls import reverse

from cmweb.plans import actions
from cmweb.plans.loading import prepared
from cmweb.plans.models import Plan
from cmweb.plans.steps import steps, unanswered
from tests.builders import extracts, reviews
from tests.data import shared

NONE = {"repeats": "stop", "none_sensitive": "on", "none_known": "on"}


@pytest.fixture
def started(as_user, desk_at, officer, series):
    def start(content=None):
        extract = extracts.upload(officer, series, content)
        as_user(officer).post(reverse("plans:start", args=[extract.pk]), {"source": "suggested"})
        return desk_at(Plan.objects.get())

    return start


def test_silence_is_not_an_answer(started):
    desk = started()
    assert [step.title for step in steps(desk.plan) if step.status == "To do"] == ["Questions"]
    for given in ({"repeats": "stop"}, NONE | {"sensitive": [0], "total": "on"}):
        assert set(desk.post("questions", **given).context["form"].errors) == {
            "sensitive",
            "none_known",
        }
    desk.post("questions", **NONE)
    assert unanswered(desk.plan.revision) == []


def test_dropping_the_only_sensitive_variable_asks_the_question_again(started):
    desk = started()
    desk.post("questions", repeats="stop", sensitive=[3], none_known="on")
    assert desk.draft.recipe.sensitive == ("job",)
    desk.post("variables", role4="dropped")
    assert "sensitive" in unanswered(desk.plan.revision)[0].text


def test_a_repeated_person_must_be_dealt_with(started):
    desk = started(extracts.survey() + b"1000,F,30,East,farm\n,M,30,East,farm\n,M,31,East,farm\n")
    refused = desk.post("questions", **NONE, person=0).context["form"]
    assert "repeated in 1 of" in refused.errors["repeats"][0]
    assert (
        "person" in desk.post("questions", **NONE | {"repeats": "keep-one"}).context["form"].errors
    )
    desk.post("questions", **NONE | {"repeats": "keep-one"}, person=0)
    assert len(prepared(desk.plan.revision).recoded.records) == 602


def test_public_totals_are_counted_from_the_records_and_outlive_a_recode(started, officer):
    desk, content = started(), extracts.survey()
    sides = {
        words: at for at, words in desk.get("questions").context["form"].fields["first"].choices
    }
    desk.post(
        "questions",
        **NONE | {"none_known": "", "total": "on", "one_way": [0]},
        first=sides["region: East"],
    )

    def known():
        return {tuple(t.levels.values()): t.count for t in prepared(desk.plan.revision).known}

    counts = {(level,): content.count(f",{level},".encode()) for level in ("F", "M", "East")}
    assert known() == {(): 600, **counts}
    assert "region: East" in str(desk.get("questions").context["form"]["others"])
    actions.merge_levels(actor=officer, plan=desk.plan, variable="region", levels=["East", "West"])
    assert len(known()) == 6


def test_a_file_of_identifiers_alone_says_what_is_wrong(started):
    desk = started(b"id\n" + b"\n".join(b"%d" % n for n in range(1000, 1200)))
    assert "at least one column" in unanswered(desk.plan.revision)[0].text
    assert "No column is published" in desk.get("margins").text
    assert "Nothing can be synthesised" in desk.post("questions", **NONE).text


def test_a_real_file_goes_from_upload_to_submission_with_no_edit(started):
    desk = started(shared("data/pnadc_2017q4_ptbr_cp1252.csv").read_bytes())
    desk.post("questions", **NONE)
    assert reviews.submitted(desk.plan).state == "in_review"
