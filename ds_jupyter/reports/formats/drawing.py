"""A plot as a PNG. The same plot gives the same bytes, whatever style the user's kernel has set."""

import io
import statistics
import warnings
from functools import lru_cache
from typing import TYPE_CHECKING

from ds_jupyter.core.text import shorten
from ds_jupyter.errors import DsError
from ds_jupyter.reports.model import Picture, Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Colours that stay apart for readers who are colour-blind. Markers and words repeat what they say.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#999999")
_MARKERS, _GREY = "os^Dv<>p", "#707070"
_MAX_NAMED = 10
_VERDICTS = {"better": _COLOURS[2], "worse": _COLOURS[1], "promising": _COLOURS[0]}


def png(plot: Plot | Picture) -> bytes:
    return plot.png if isinstance(plot, Picture) else _drawn(plot)


@lru_cache(maxsize=32)
def _drawn(plot: Plot) -> bytes:
    from matplotlib import rc_context, style
    from matplotlib.figure import Figure

    has_rows = plot.kind in ("differences", "values")
    with style.context("default"), rc_context({"font.size": 9}), warnings.catch_warnings():
        # Such as for a letter that the font lacks. The caption has the names in full.
        warnings.simplefilter("ignore")
        figure = Figure((6.2, min(0.8 + 0.3 * len(plot.series), 8) if has_rows else 3.3), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        axes.set(xlabel=_label(plot.x_label), ylabel=_label(plot.y_label), axisbelow=True)
        axes.grid(
            axis="x" if has_rows else "y" if plot.kind in ("seeds", "climb") else "both", color="#e8e8e8", linewidth=0.6
        )
        content = io.BytesIO()
        try:
            {"seeds": _seeds, "curve": _curves, "climb": _climb, "sweep": _sweep}.get(plot.kind, _rows)(axes, plot)
            figure.savefig(content, format="png", dpi=200, metadata={"Software": None})
        except (ValueError, OverflowError) as error:
            raise DsError(f"The figure of {plot.y_label or plot.x_label} cannot be drawn: {error}.") from error
    return content.getvalue()


def _label(text: str) -> str:
    return shorten(" ".join(text.split()), 70).replace("$", r"\$")


def _rows(axes: "Axes", plot: Plot) -> None:
    for row, series in enumerate(plot.series):
        colour = _VERDICTS.get(series.verdict, _GREY)
        if plot.kind == "values":
            axes.plot(series.xs, [row] * len(series.xs), "o", color=_COLOURS[0], alpha=0.55, markersize=5)
            axes.plot([statistics.mean(series.xs)], [row], "|", color="black", markersize=13)
            continue
        if series.interval:
            axes.plot(series.interval, [row, row], color=colour, linewidth=1.6)
        axes.plot(series.xs, [row], "o", color=colour, markersize=5)
        axes.text(1.02, row, series.verdict, transform=axes.get_yaxis_transform(), va="center", color=colour)
    if plot.kind == "differences":
        axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(plot.series)), [_label(series.label) for series in plot.series])
    axes.set_ylim(len(plot.series) - 0.4, -0.6)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)


def _seeds(axes: "Axes", plot: Plot) -> None:
    shown = {}
    for series in plot.series:
        fresh = series.label == "confirm"
        (line,) = axes.plot(series.xs, series.ys, marker=_MARKERS[fresh], color=_COLOURS[fresh], alpha=0.7, lw=1, ms=4)
        shown["fresh seeds" if fresh else "first seeds"] = line
    axes.set_xticks([0, 1], [_label(name) for name in plot.x_label.split("\n", 1)])
    axes.set(xlabel="", xlim=(-0.4, 1.4))
    axes.legend(shown.values(), shown, frameon=False)


def _climb(axes: "Axes", plot: Plot) -> None:
    """A series is one result, and those with a label are the steps."""
    steps, rest = ([series for series in plot.series if bool(series.label) == is_step] for is_step in (True, False))
    axes.plot([s.xs[0] for s in rest], [s.ys[0] for s in rest], "o", color=_GREY, fillstyle="none", markersize=4.5)
    axes.plot([s.xs[0] for s in steps], [s.ys[0] for s in steps], "o-", color=_COLOURS[0], markersize=5, linewidth=1.4)
    # The names slant away from where the line is going.
    side = 1 if steps[-1].ys[0] < steps[0].ys[0] else -1
    for step in steps if len(steps) <= _MAX_NAMED else ():
        name, place = _label(shorten(step.label, 24)), (step.xs[0], step.ys[0])
        axes.annotate(
            name,
            place,
            (5, 5 * side),
            textcoords="offset points",
            size=8,
            va="center",
            rotation=40 * side,
            rotation_mode="anchor",
        )
    axes.margins(x=0.08, y=0.14)
    axes.locator_params(axis="x", integer=True)


def _sweep(axes: "Axes", plot: Plot) -> None:
    """The first point is the best."""
    (series,) = plot.series
    axes.plot(series.xs, series.ys, "o", color=_COLOURS[0], alpha=0.7, markersize=4.5)
    axes.plot(series.xs[:1], series.ys[:1], "o", color=_COLOURS[1], fillstyle="none", markersize=11)
    axes.set(xscale="log" if plot.log else "linear")
    axes.margins(y=0.1)


def _curves(axes: "Axes", plot: Plot) -> None:
    labels = list(dict.fromkeys(series.label for series in plot.series))
    alpha, shown = 1 if len(labels) == len(plot.series) else 0.6, {}
    for series in plot.series:
        number = labels.index(series.label)
        (line,) = axes.plot(series.xs, series.ys, color=_COLOURS[number], marker=_MARKERS[number], alpha=alpha)
        line.set(linewidth=1.2, markersize=3.5, markevery=max(len(series.xs) // 15, 1))
        shown[series.label] = line
    axes.set(xscale="log" if "x" in plot.log else "linear", yscale="log" if "y" in plot.log else "linear")
    if len(labels) > 1:
        axes.legend(shown.values(), map(_label, shown), frameon=False)
