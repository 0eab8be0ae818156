"""Serves plotly.js from Plotly's own wheel, so that it matches the figures that Python builds."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.contrib.staticfiles.finders import BaseFinder
from django.core.files.storage import FileSystemStorage

SCRIPT = "plotly.min.js"


class PlotlyFinder(BaseFinder):
    def __init__(self) -> None:
        spec = find_spec("plotly")
        assert spec and spec.origin
        self.storage = FileSystemStorage(Path(spec.origin).parent / "package_data")

    def find(self, path: str, find_all: bool = False, **kwargs: Any) -> Any:
        if path != SCRIPT:
            return []
        return [self.storage.path(SCRIPT)] if find_all else self.storage.path(SCRIPT)

    def list(self, ignore_patterns: Iterable[str] | None) -> Iterable[Any]:
        return [(SCRIPT, self.storage)]
