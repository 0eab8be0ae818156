import pytest

from tests.builders import extracts, releases


@pytest.fixture
def extract(officer, series):
    return extracts.upload(officer, series)


@pytest.fixture
def ready(officer, reviewer, extract):
    """Makes one more submission that waits for approval."""
    return lambda **plan: releases.ready(officer, reviewer, extract, **plan)


@pytest.fixture
def release(ready, reviewer):
    return releases.released(ready(), reviewer)
