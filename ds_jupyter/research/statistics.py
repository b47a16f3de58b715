"""The difference between paired runs, and how far noise could explain it. Pure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

Scores = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Estimate:
    """The mean of value minus baseline. Each variance is that of this mean; None is unknown."""

    difference: float
    seeds: int
    seed_variance: float | None
    examples: int | None = None
    example_variance: float | None = None

    def interval(self, confidence: float = 0.95) -> tuple[float, float] | None:
        """Student's t, with Welch and Satterthwaite's degrees of freedom when there are two kinds of noise."""
        sources = ((self.seed_variance, self.seeds), (self.example_variance, self.examples or 0))
        parts = [(variance, count - 1) for variance, count in sources if variance is not None]
        if not parts:
            return None
        total = sum(variance for variance, _ in parts)
        if total == 0:
            return self.difference, self.difference
        freedom = 1 / sum((variance / total) ** 2 / degrees for variance, degrees in parts)
        margin = t_quantile(round(freedom, 6), (1 + confidence) / 2) * math.sqrt(total)
        return self.difference - margin, self.difference + margin


@lru_cache(maxsize=1024)
def t_quantile(freedom: float, probability: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, probability))


def mean(values: Sequence[float]) -> float:
    return math.fsum(value / len(values) for value in values)


def variance(values: Sequence[float]) -> float:
    centre = mean(values)
    return math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1)


def same(one: float, other: float) -> bool:
    """Equal but for rounding: the order of a floating-point sum is no effect."""
    return math.isclose(one, other, rel_tol=1e-9)


def varies(values: Sequence[float]) -> bool:
    return not same(min(values), max(values))


def estimate(
    values: Sequence[float], baseline: Sequence[float], scores: tuple[Scores, Scores] | None = None
) -> Estimate:
    """`scores` holds each side's per-example scores, a row for each seed, on one fixed test set."""
    differences = [0.0 if same(a, b) else a - b for a, b in zip(values, baseline, strict=True)]
    count = len(differences)
    seed_variance = None
    if varies(values):
        seed_variance = variance(differences) / count
    elif varies(baseline):
        # A result that ignores the seed is one draw, however often it is repeated, and could be a lucky one.
        seed_variance = variance(baseline) * (1 + 1 / count)
    if scores is None:
        return Estimate(mean(differences), count, seed_variance)
    ours, theirs = ([sum(column) / count for column in zip(*side, strict=True)] for side in scores)
    by_example = [a - b for a, b in zip(ours, theirs, strict=True)]
    return Estimate(mean(differences), count, seed_variance, len(ours), variance(by_example) / len(ours))
