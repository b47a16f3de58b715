"""Which result to build on. It is a cheap best guess, and claims nothing."""

from collections.abc import Iterable
from itertools import takewhile

from ds_jupyter.experiments.records import Comparison, Gain
from ds_jupyter.experiments.rules import statistics
from ds_jupyter.experiments.rules.sequential import step_of
from ds_jupyter.experiments.state import State, TrialRecord

# The kinds of trial that can lead.
CLIMBING = ("experiment", "ablation")


def path_to(state: State, record: TrialRecord) -> list[TrialRecord]:
    """The compared steps from the baseline to a result, in order."""
    steps = []
    while record.trial.against:
        steps.append(record)
        record = state.trials[record.trial.against]
    return steps[::-1]


def _comparison(record: TrialRecord, metric: str | None = None) -> Comparison | None:
    judgement = record.judgement
    if not judgement or not judgement.comparison or judgement.verdict == "not_comparable":
        return None
    return next((c for c in (judgement.comparison, *judgement.others) if metric in (None, c.metric)), None)


def total_gain(state: State, record: TrialRecord, metric: str | None = None) -> Gain | None:
    """Against the baseline: the sum of the steps, each of which was measured against the one before."""
    return _sum_of(path_to(state, record), metric)


def _sum_of(steps: Iterable[TrialRecord], metric: str | None = None) -> Gain | None:
    total = Gain(mean=0, low=0, high=0)
    for step in steps:
        if step.trial.same_as:
            continue
        if not step.judgement or not (found := _comparison(step, metric)):
            return None
        sign = 1 if found.direction == "max" else -1
        low, high = sorted(sign * end for end in found.interval or (found.difference, found.difference))
        gain = step_of(step.judgement.verdict, sign * found.difference, (low, high))
        total = Gain(mean=total.mean + gain.mean, low=total.low + gain.low, high=total.high + gain.high)
    return total


def against_baseline(state: State, record: TrialRecord) -> Comparison | None:
    steps = [step for step in path_to(state, record) if not step.trial.same_as]
    last, total = _comparison(steps[-1]) if steps else None, total_gain(state, record)
    if last is None or total is None or len(steps) == 1:
        return last if total else None
    sign = 1 if last.direction == "max" else -1
    is_known = all((found := _comparison(step)) and found.interval for step in steps)
    interval = (min(sign * total.low, sign * total.high), max(sign * total.low, sign * total.high))
    figures = {"baseline": last.value - sign * total.mean, "difference": sign * total.mean}
    return last.model_copy(update=figures | {"interval": interval if is_known else None, "pairs": [], "examples": None})


def is_eligible(state: State, record: TrialRecord) -> bool:
    """Whether it holds every constraint, and is not clearly worse than the baseline on another metric."""
    judgement = record.judgement
    if not judgement or not record.measured or judgement.broken or total_gain(state, record) is None:
        return False
    regressed = {name for step in path_to(state, record) if step.judgement for name in step.judgement.regressions}
    totals = (total_gain(state, record, name) for name in regressed)
    return not judgement.regressions and all(total and total.mean >= 0 for total in totals)


def leader(state: State, before: str | None = None) -> TrialRecord | None:
    """The baseline at first. Each later result takes over if it seems to be ahead of the leader of its day."""
    if not (current := state.baseline):
        return None
    for record in takewhile(lambda record: record.id != before, state.trials.values()):
        is_candidate = record.trial.kind in CLIMBING and record.trial.contract == current.trial.contract
        if is_candidate and record.judgement and not record.trial.same_as and _takes_over(state, record, current):
            current = record
    return current


def rival_of(state: State, record: TrialRecord) -> tuple[TrialRecord, Gain] | None:
    """For a gain on another branch than the leader of its day: that leader, and the gain over it.

    A new value in place of a winner's is such a gain. It beats their common parent, and may still be a step back.
    """
    is_gain = record.judgement and record.judgement.verdict in ("better", "promising")
    if not is_gain or record.trial.kind != "experiment" or not (rival := leader(state, before=record.id)):
        return None
    steps, other_steps = ({step.id: step for step in path_to(state, each)} for each in (record, rival))
    if rival.trial.contract != record.trial.contract or other_steps.keys() <= steps.keys():
        return None
    ours = _sum_of(step for id, step in steps.items() if id not in other_steps)
    theirs = _sum_of(step for id, step in other_steps.items() if id not in steps)
    if not ours or not theirs:
        return None
    return rival, Gain(mean=_margin(state, record, rival), low=ours.low - theirs.high, high=ours.high - theirs.low)


def _takes_over(state: State, record: TrialRecord, current: TrialRecord) -> bool:
    assert record.judgement is not None
    verdict, parent = record.judgement.verdict, state.trials.get(record.trial.against or "")
    wanted = ("better",) if record.trial.kind == "ablation" else ("better", "promising")
    # A result that mends its parent's breach of a constraint may give up some of the parent's gain.
    mends = parent is not None and parent.judgement is not None and not is_eligible(state, parent)
    if not (verdict in wanted or (mends and record.trial.kind == "experiment")) or not is_eligible(state, record):
        return False
    if (current.judgement and current.judgement.broken) or (parent is current and verdict in wanted):
        return True
    return _margin(state, record, current) > 0


def _margin(state: State, record: TrialRecord, other: TrialRecord) -> float:
    ours, theirs = _comparison(record), _comparison(other)
    if ours and theirs and record.trial.against == other.trial.against and ours.phase == theirs.phase == "screen":
        values = {pair.seed: pair.value - pair.baseline for pair in theirs.pairs}
        if shared := [pair.value - pair.baseline - values[pair.seed] for pair in ours.pairs if pair.seed in values]:
            return statistics.mean(shared) * (1 if ours.direction == "max" else -1)
    totals = [total_gain(state, each) for each in (record, other)]
    return totals[0].mean - totals[1].mean if totals[0] and totals[1] else 0


def is_confirmed(state: State, record: TrialRecord) -> bool:
    """Whether a result is known to beat the baseline, and is not only the best guess."""
    if (check := confirmation_of(state, record)) and check.judgement and check.judgement.verdict != "promising":
        return check.judgement.verdict == "better"
    total, steps = total_gain(state, record), path_to(state, record)
    is_won = all(step.judgement and step.judgement.verdict == "better" for step in steps)
    return bool(steps) and (is_won or bool(total and total.low > 0))


def confirmation_of(state: State, record: TrialRecord) -> TrialRecord | None:
    checks = (
        r for r in reversed(state.trials.values()) if r.trial.kind == "confirmation" and r.trial.parent == record.id
    )
    return next((check for check in checks if check.active or check.measured), None)
