"""How much of a gain the luck of a fixed test set could give. No seed redraws that luck."""

import math
import re
from decimal import Decimal

from ds_jupyter.experiments.rules import statistics
from ds_jupyter.experiments.rules.case import Contrast

# A test set of unknown size is taken to be this small.
ASSUMED_SIZE = 200
# Scores that fit fewer examples than this are more likely round numbers.
_MIN_SIZE = 10
# How often scores may seem by chance to be shares of a smaller set, and the precision of a 32-bit float's sum.
_COINCIDENCE, _FINEST_STEP = 0.05, 1e-6
_RATE = re.compile(r"acc|f1|prec|recall|auc|top|percent|pct|bleu|iou|dice|err|wer|cer\b", re.IGNORECASE)
_AMOUNT = re.compile(r"loss|mse|mae|sq|abs|nll|ppl|perpl|entropy|bp[bc]|sec|time|cost|latency", re.IGNORECASE)
# For a metric that is no rate: the spread of one example's difference, as a share of the metric.
_RELATIVE_SPREAD = 0.7


def is_beyond_luck(found: Contrast, size: int | None, level: float) -> bool:
    return found.gain > needed_gain(found, size, level)


def needed_gain(found: Contrast, size: int | None, level: float) -> float:
    """What a useless change exceeds with the probability `level`."""
    estimate = found.estimate
    examples = estimate.examples or size or ASSUMED_SIZE
    error = estimate.example_error if estimate.example_error is not None else _spread(found) / math.sqrt(examples)
    return statistics.t_quantile(max(examples - 1, 1), 1 - level) * math.hypot(error, estimate.seed_error or 0)


def _spread(found: Contrast) -> float:
    """Of one example's difference. For a rate, it is that of two methods which err independently."""
    low, high = _means(found)
    if not (scale := _scale_of_rate(found)):
        return _RELATIVE_SPREAD * max(abs(low), abs(high))
    low, high = low / scale, high / scale
    return scale * math.sqrt(low * (1 - high) + high * (1 - low))


def _means(found: Contrast) -> list[float]:
    comparison = found.comparison()
    return sorted((comparison.value, comparison.baseline))


def _scale_of_rate(found: Contrast) -> int | None:
    """1 for a fraction, 100 for a percentage, and None for a metric that is no rate."""
    name, (low, high) = found.metric.name, _means(found)
    is_percent = 1 < high <= 100 and bool(_RATE.search(name) or (low >= 20 and found.sign > 0))
    scale = 100 if is_percent else 1
    return None if low < 0 or high > scale or _AMOUNT.search(name) else scale


def size_by_grain(found: Contrast) -> int | None:
    """The fewest examples of which every score is a share, if that is less than is assumed and is no coincidence."""
    if not (scale := _scale_of_rate(found)):
        return None
    scores = {score for pair in found.pairs for score in (pair.value, pair.baseline) if 0 < score < scale}
    places = max((-int(Decimal(f"{score:.12g}").as_tuple().exponent) for score in scores), default=0)
    step = max(10.0**-places / scale, _FINEST_STEP)
    shares = {round(score / scale, 9) for score in scores}
    for size in range(_MIN_SIZE, ASSUMED_SIZE):
        # A rounded score fits n examples by chance with the probability n * step. This sums over n up to `size`.
        if size * step >= 1 or size / (len(shares) + 1) * (size * step) ** len(shares) > _COINCIDENCE:
            break
        if all(abs(share - round(share * size) / size) <= 0.51 * step for share in shares):
            return size
    return None
