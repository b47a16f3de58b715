"""Benchmarks. Each module with a `main()` is one; `python -m bench` runs them."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from statistics import quantiles
from unittest.mock import patch

from ds_jupyter.views.text import table_text
from tests.support import processes


def row(what: str, figure: float, unit: str, baseline: str, target: float | None) -> list[str]:
    """A figure that should be at most `target`."""
    judged = ["", ""] if target is None else [f"{target:g} {unit}", "met" if figure <= target else "missed"]
    return [what, f"{figure:{'.3g' if figure < 1000 else '.0f'}} {unit}", baseline, *judged]


def print_table(rows: Sequence[list[str]]) -> None:
    print(table_text(["Measure", "Figure", "Baseline", "Target", "Result"], list(rows)))


def percentile(values: Sequence[float], which: int) -> float:
    return quantiles(values, n=100, method="inclusive")[which - 1]


@contextmanager
def own_project() -> Iterator[Path]:
    """An empty current folder with a home of its own beside it. What is started from there is ended on leaving."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, DS_HOME=f"{folder}/home"):
        # Unbuffered, a baseline that prints would be several times slower, and the comparison too kind.
        os.environ.pop("PYTHONUNBUFFERED", None)
        (project := Path(folder, "project")).mkdir()
        try:
            with chdir(project):
                yield project
        finally:
            while running := processes.started_here():
                processes.end(running)
