"""Runs the examples that the site and the manual give."""

import os
import shutil
import subprocess
import sys

import pytest
from django.template.loader import render_to_string

from cmweb.accounts.tokens import create_token
from cmweb.releases.downloads import accept_terms
from cmweb.releases.views.catalogue import EXAMPLES
from tests.data import ROOT

PROGRAMS = {"curl": ["sh", "-e"], "Python, with pandas": [sys.executable], "R": ["Rscript"]}
MANUAL = (ROOT / "docs" / "researchers.md").read_text()


@pytest.mark.parametrize("language", EXAMPLES)
def test_an_example_fetches_the_release(live_server, release, researcher, tmp_path, language):
    needed = "curl" if language == "curl" else PROGRAMS[language][0]
    if not shutil.which(needed):
        pytest.skip(f"{needed} is not on PATH")
    template, script = EXAMPLES[language], tmp_path / "example"
    in_manual = {"site": "https://data.example.org", "example": "adult/1"}
    assert render_to_string(template, in_manual) in MANUAL

    accept_terms(actor=researcher, release=release)
    here = {"site": live_server.url, "example": "labour-survey/1"}
    script.write_text(render_to_string(template, here))
    token = {"CMWEB_TOKEN": create_token(actor=researcher, label="Test"), "no_proxy": "localhost"}
    printed = subprocess.check_output(
        [*PROGRAMS[language], script], cwd=tmp_path, env=os.environ | token, text=True
    )
    summary = release.package.summary
    if language == "curl":
        assert release.package.fingerprint in printed
        assert (tmp_path / "release.zip").stat().st_size == release.package.size
    else:
        assert printed.split() == [str(summary.rows), str(summary.variables + 1)]
