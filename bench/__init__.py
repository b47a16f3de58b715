"""Benchmarks. Each module with a `main()` is one; `python -m bench` runs them."""

from collections.abc import Sequence

from ds_jupyter.views.text import table_text


def row(what: str, figure: float, unit: str, baseline: str, target: float | None) -> list[str]:
    """A figure that should be at most `target`."""
    judged = ["", ""] if target is None else [f"{target:g} {unit}", "met" if figure <= target else "missed"]
    return [what, f"{figure:.3g} {unit}", baseline, *judged]


def print_table(rows: Sequence[list[str]]) -> None:
    print(table_text(["Measure", "Figure", "Baseline", "Target", "Result"], list(rows)))
