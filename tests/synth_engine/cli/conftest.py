from dataclasses import dataclass
from pathlib import Path

import pytest

from synth_engine.cli.main import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def engine(tmp_path, monkeypatch, capsys):
    """Runs `synth-engine` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *paths):
        status = main([*line.split(), *map(str, paths)])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def extract(engine):
    """Writes a CSV with each row as many times as its count."""

    def write(header, counts, name="extract.csv"):
        rows = [row for row, count in counts.items() for _ in range(count)]
        Path(name).write_text("\n".join([header, *rows, ""]))

    return write
