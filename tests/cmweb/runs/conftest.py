import pytest
from django.urls import reverse

from tests.builders import runs


@pytest.fixture
def submission(officer, reviewer, series):
    return runs.signed_survey(officer, reviewer, series)


@pytest.fixture
def run(submission):
    return runs.ready(submission)


@pytest.fixture
def url(submission):
    return lambda page, *more: reverse(f"runs:{page}", args=[submission.pk, *more])
