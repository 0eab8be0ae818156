"""One account for each role, and a series that the three officers belong to."""

import pytest
from django.test import Client

from cmweb.accounts.models import User
from cmweb.extracts.models import Series

PASSWORD = "correct-horse-battery"


def person(name, role):
    user = User(email=f"{name.lower().replace(' ', '-')}@example.org", name=name)
    setattr(user, f"is_{role}", True)
    user.set_password(PASSWORD)
    user.save()
    return user


@pytest.fixture
def officer(db):
    return person("Officer", "officer")


@pytest.fixture
def reviewer(db):
    return person("Reviewer", "officer")


@pytest.fixture
def second_reviewer(db):
    return person("Second reviewer", "officer")


@pytest.fixture
def outsider(db):
    user = person("Outsider", "officer")
    Series.objects.create(slug="elsewhere", title="Elsewhere").officers.add(user)
    return user


@pytest.fixture
def researcher(db):
    return person("Researcher", "researcher")


@pytest.fixture
def auditor(db):
    return person("Auditor", "auditor")


@pytest.fixture
def administrator(db):
    return person("Administrator", "administrator")


@pytest.fixture
def series(officer, reviewer, second_reviewer):
    series = Series.objects.create(slug="labour-survey", title="Labour survey")
    series.officers.add(officer, reviewer, second_reviewer)
    return series


@pytest.fixture
def as_user(db):
    """A client that is signed in as the given user, or as nobody."""

    def client_for(user):
        client = Client()
        if user:
            client.force_login(user)
        return client

    return client_for
