"""What a measurement's receipts amount to: each number's mean, and its interval. Pure."""

import math
import re
from collections.abc import Mapping, Sequence

from ds_jupyter.core.text import listed
from ds_jupyter.experiments.records import Estimate, Judgement, Question, Receipt
from ds_jupyter.experiments.rules import statistics

_LOW_END = re.compile(r"(?i)(.*?)((?:(?:^|[_. ])(?:ci(?:_?\d\d)?|interval))?[_. ])(low|lo|lower)")
_HIGH_ENDS = {"low": "high", "lo": "hi", "lower": "upper"}
# Under `slope`, as in {"slope": {"value": 0.3, "low": 0.2, "high": 0.4}}.
_MIDDLES = ("value", "estimate", "mean")


def judge(receipts: Sequence[Receipt], question: Question) -> Judgement:
    """A number that some seeds lack has no mean: the seeds that gave it may be the lucky ones."""
    every = list(dict.fromkeys(name for receipt in receipts for name in receipt.metrics))
    shared = [name for name in every if all(name in receipt.metrics for receipt in receipts)]
    series = {name: [receipt.metrics[name] for receipt in receipts] for name in shared}
    means = {name: statistics.mean(values) if len(set(values)) > 1 else values[0] for name, values in series.items()}
    own = _own_intervals(means)
    ends = {end for pair in own.values() for end in pair}
    widened = [name for name in own if question.widens_intervals and statistics.varies(series[name])]
    for name in widened:
        means |= zip(own[name], _widened(series[name], *(means[end] for end in own[name])), strict=True)
    estimates = []
    for name in (name for name in shared if name not in ends):
        estimate = Estimate(name=name, value=means[name])
        if name in own:
            interval = means[own[name][0]], means[own[name][1]]
            estimate = Estimate(name=name, value=means[name], interval=interval, interval_from="script")
        elif statistics.varies(series[name]):
            noise = statistics.Estimate(means[name], len(receipts), statistics.standard_error(series[name]))
            estimate = Estimate(name=name, value=means[name], interval=noise.interval(), interval_from="seeds")
        estimates.append(estimate)
    reason = "Measured in one run." if len(receipts) == 1 else f"Measured on {len(receipts)} seeds."
    if len(receipts) > 1 and series and not any(map(statistics.varies, series.values())):
        reason += (
            " They all gave the same numbers, so they say nothing about noise. A script gets its seed in $DS_SEED."
        )
    elif any(each.interval_from == "seeds" for each in estimates):
        reason += " An interval over seeds covers the script's own randomness, and not the luck of its data."
    if len(receipts) > 1 and own:
        reason += " The ends of the script's own intervals are means over the seeds"
        reason += ", moved outwards by the seeds' own spread." if widened else "."
    if partial := set(every) - set(shared):
        reason += f" Left out, since not every seed gave them: {listed(partial)}."
    return Judgement(verdict=None, reason=reason, metrics=means, estimates=estimates)


def _widened(values: Sequence[float], low: float, high: float) -> tuple[float, float]:
    """The script's margin on each side and the 95% margin of the mean over seeds, added as independent errors."""
    mean = statistics.mean(values)
    margin = statistics.t_quantile(len(values) - 1, 0.975) * statistics.standard_error(values)
    return mean - math.hypot(max(mean - low, 0), margin), mean + math.hypot(max(high - mean, 0), margin)


def _own_intervals(means: Mapping[str, float]) -> dict[str, tuple[str, str]]:
    """For each number whose interval the script reported, the names of its two ends."""
    found: dict[str, tuple[str, str]] = {}
    for low in means:
        if not (end := _LOW_END.fullmatch(low)):
            continue
        high, stem = f"{end[1]}{end[2]}{_HIGH_ENDS[end[3].lower()]}", end[1]
        # The stem itself may end in a word such as `interval`.
        options = [low[: end.start(3) - 1], stem, *(f"{stem}{joint}{word}" for word in _MIDDLES for joint in "._")]
        name = next((option for option in options if option in means), None)
        if name and name not in found and high in means and means[low] <= means[high]:
            found[name] = low, high
    return found
