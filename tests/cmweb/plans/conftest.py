import pytest
from django.urls import reverse

from cmweb.plans.models import Plan
from tests.builders import extracts, plans


class Desk:
    """An officer at a plan's pages."""

    def __init__(self, client, plan):
        self.client, self.plan_id = client, plan.pk

    @property
    def plan(self):
        return Plan.objects.get(pk=self.plan_id)

    @property
    def draft(self):
        return self.plan.revision.draft

    def levels(self, column):
        return [level.name for level in self.draft.recipe[column].levels]

    def get(self, page, *positions, **query):
        return self.client.get(self._url(page, positions), query)

    def post(self, page, *positions, query="", **data):
        data = {"seen": self.plan.current_id, **data}
        return self.client.post(self._url(page, positions) + query, data)

    def _url(self, page, positions):
        return reverse(f"plans:{page}", args=[self.plan_id, *positions])


@pytest.fixture
def desk_at(as_user, officer):
    return lambda plan, user=officer: Desk(as_user(user), plan)


@pytest.fixture
def desk_for(desk_at, officer, series):
    return lambda content: desk_at(plans.plan(officer, extracts.upload(officer, series, content)))


@pytest.fixture
def desk(desk_for):
    """On the survey: person_id, sex, age, region and job, at positions 0 to 4."""
    return desk_for(extracts.survey())
