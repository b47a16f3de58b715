"""One scale for all results, although each is measured on the seeds, and under the load, of its own day.

A result's mean is its reference's mean plus their paired difference. So a hard or an easy draw of seeds moves nothing.
Load stretches times, and a score cannot pass its bound, so there it is the ratio that carries over.
"""

from collections.abc import Mapping

from ds_jupyter.experiments.records import Comparison, Judgement

# Where errors, fractions and percentages end.
_BOUNDS = (0, 1, 100)


def stretch(found: Comparison, anchor: float) -> float:
    """What a difference from the reference is multiplied by, to be one from `anchor`, the reference's mean."""
    seen = [anchor, *(each for pair in found.pairs for each in (pair.value, pair.baseline))]
    low, high = min(seen), max(seen)
    factor = anchor / found.baseline if found.phase == "paired" and low > 0 else 1
    moved = anchor + found.difference * factor
    for bound in _BOUNDS:
        if moved < bound <= low or high <= bound < moved:
            return (anchor - bound) / (found.baseline - bound)
    return factor


def anchored(judgement: Judgement, anchor: Mapping[str, float], *, is_same: bool) -> Judgement:
    """`anchor` has the reference's means."""
    if is_same:
        return judgement.model_copy(update={"metrics": dict(anchor)})
    if not anchor or not judgement.comparison or judgement.verdict == "not_comparable":
        return judgement

    def moved(found: Comparison) -> Comparison:
        if (mean := anchor.get(found.metric, found.baseline)) == found.baseline:
            return found
        factor = stretch(found, mean)
        interval = found.interval and (found.interval[0] * factor, found.interval[1] * factor)
        figures = {"value": mean + found.difference * factor, "difference": found.difference * factor}
        return found.model_copy(update=figures | {"baseline": mean, "interval": interval})

    main, *others = map(moved, (judgement.comparison, *judgement.others))
    means = judgement.metrics | {found.metric: found.value for found in (main, *others)}
    return judgement.model_copy(update={"comparison": main, "others": others, "metrics": means})
