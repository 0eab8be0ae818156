import pytest

from tests.builders import reviews, samples


@pytest.fixture
def plan(officer, series):
    return samples.plan_on(officer, series, sensitive=["health"])


@pytest.fixture
def submission(plan):
    return reviews.submitted(plan)


@pytest.fixture
def needing_two(officer, series, administrator):
    policy = samples.policy(administrator, signatures=2)
    return reviews.submitted(samples.plan_on(officer, series, policy=policy))
