"""The examples of docs/commands.md, run as they stand."""

import re
import shlex
import shutil

import pytest

import synth_engine
from synth_engine.cli.main import main
from tests.data import ADULT, ROOT

MANUAL = (ROOT / "docs" / "commands.md").read_text()


def examples(language):
    found = re.findall(rf"```{language}\n(.*?)```", MANUAL, flags=re.DOTALL)
    assert found
    return "".join(found)


@pytest.fixture(autouse=True)
def folder_with_adult(tmp_path, monkeypatch):
    shutil.copy(ADULT, tmp_path)
    monkeypatch.chdir(tmp_path)


def test_the_commands_succeed():
    for line in examples("sh").splitlines():
        assert main(shlex.split(line)[1:]) == 0, line


def test_the_python_example_holds():
    names = {}
    exec(examples("python"), names)
    assert len(names["synthetic"]) == 48_840


def test_every_public_name_loads_and_is_documented():
    for name in synth_engine.__all__:
        assert getattr(synth_engine, name).__name__ == name
        assert f"`{name}" in MANUAL
