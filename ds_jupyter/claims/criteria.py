"""Compare a test's receipts with the criterion that was frozen before it ran."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ds_jupyter.claims.records import Condition
from ds_jupyter.experiments.state import TrialRecord

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class CriterionResult:
    """How a test's runs compare with its criterion. `mixed` means that the seeds disagree, which settles nothing."""

    result: Literal["met", "missed", "mixed"]
    runs: int
    met: int
    # For each run, its measured values as they were recorded.
    verbatim: list[str]


def metrics_of(conditions: Sequence[Condition]) -> list[str]:
    return list(dict.fromkeys(name for c in conditions for name in (c.metric, c.other_metric) if name))


def text_of(conditions: Sequence[Condition]) -> str:
    return " and ".join(f"{c.metric} {c.must_be} {c.other_metric or repr(c.value)}" for c in conditions)


def is_met(conditions: Sequence[Condition], measured: Mapping[str, float]) -> bool:
    return all(_holds(condition, measured) for condition in conditions)


def _holds(condition: Condition, measured: Mapping[str, float]) -> bool:
    bound = measured[condition.other_metric] if condition.other_metric else condition.value
    return bound is not None and bool(_COMPARE[condition.must_be](measured[condition.metric], bound))


def evaluate(conditions: Sequence[Condition], record: TrialRecord) -> CriterionResult:
    """Compare each of a test's runs that gave its metrics with the conditions."""
    scored = (r for r in record.receipts.values() if r.run.phase == "screen" and r.metrics)
    runs = sorted(scored, key=lambda r: r.run.seed)
    met = [is_met(conditions, run.metrics) for run in runs]
    verbatim = [
        f"seed {run.run.seed}: {', '.join(f'{name} = {value!r}' for name, value in run.metrics.items())}"
        f" ({'met' if was_met else 'missed'})"
        for run, was_met in zip(runs, met, strict=True)
    ]
    return CriterionResult("met" if all(met) else "mixed" if any(met) else "missed", len(runs), sum(met), verbatim)
