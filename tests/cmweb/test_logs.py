import json
import logging

import pytest

from cmweb.logs import JsonFormatter

SECRET = "Light" + "house"


@pytest.fixture
def lines(caplog):
    caplog.set_level(logging.INFO)
    return lambda: [json.loads(JsonFormatter().format(record)) for record in caplog.records]


def test_an_error_is_logged_by_type_and_frames_alone(lines):
    try:
        try:
            {}[SECRET]
        except KeyError as error:
            raise ValueError(SECRET) from error
    except ValueError:
        logging.getLogger("cmweb.x").exception(
            "Failed on %s", SECRET, extra={"job": 3, "x": SECRET}
        )
        logging.getLogger("library").exception(f"Failed on {SECRET}")
    ours, theirs = lines()
    assert SECRET not in str([ours, theirs])
    assert ours["job"] == 3
    assert [each["type"] for each in theirs["errors"]] == [
        "builtins.ValueError",
        "builtins.KeyError",
    ]
    assert "by_type_and_frames_alone" in ours["errors"][0]["frames"][0]


def test_a_request_is_logged_without_its_address(lines, as_user, officer):
    as_user(officer).get(f"/status/?q={SECRET}")
    as_user(officer).get(f"/{SECRET}/")
    assert SECRET not in str(lines())
    found, missing = [line for line in lines() if line["event"] == "Request"]
    assert (found["view"], found["user"]) == ("operations:status", officer.pk)
    assert missing["status_code"] == 404


def test_a_warning_is_logged_by_place_and_category_alone(lines):
    logging.getLogger("py.warnings").warning(f"/lib/reader.py:12: UserWarning: {SECRET}")
    assert [line["event"] for line in lines()] == ["/lib/reader.py:12: UserWarning"]
