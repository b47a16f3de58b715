"""Designing a trial once its reference is known: its seeds, how far it may go, and the level that it must pass."""

import random
from statistics import median

from ds_jupyter.experiments import leader
from ds_jupyter.experiments.events import TrialPlanned
from ds_jupyter.experiments.records import Design, Trial
from ds_jupyter.experiments.rules import statistics, stopping
from ds_jupyter.experiments.state import State, TrialRecord, baseline_id

SEED_LIMIT = 100
# A trial goes on by itself for about this much of its own runs' time, and takes at most this share of the budget.
TRIAL_SECONDS, BUDGET_SHARE = 1800, 1 / 8
CONFIRMATION_SEEDS, MIN_CONFIRMATION_SEEDS, CONFIRMATION_LEVEL = 10, 3, 0.005
_RECENT_TRIALS, _MAX_NOISE_WEIGHT = 40, 10


def reference_of(state: State, trial: Trial) -> TrialRecord | None:
    """What a trial is compared with: for an idea whose parent has failed, the nearest ancestor that has not."""
    record = state.trials[trial.against] if trial.against else None
    while record and trial.kind == "experiment" and not record.active and not record.measured and record.trial.against:
        record = state.trials[record.trial.against]
    return record


def plan(state: State, trial: Trial, runs_left: float) -> TrialPlanned:
    reference = reference_of(state, trial)
    assert reference is not None
    contract = state.contract_of(trial)
    affordable = min(TRIAL_SECONDS / max(seconds_of(reference), 1e-3), runs_left * BUDGET_SHARE)
    if trial.kind == "confirmation":
        # One run checks whether the reference repeats its value. If it does not, each pair is run a second time.
        is_paired = any(r.run.phase == "paired" for each in state.trials.values() for r in each.receipts.values())
        pairs = (runs_left - 1) / (4 if is_paired and not contract.timed else 2)
        fewest = min(len(contract.seeds), MIN_CONFIRMATION_SEEDS)
        count = int(max(min(CONFIRMATION_SEEDS, affordable * 4, pairs), fewest))
        seeds = _drawn(state, trial.id)[: 1 if contract.deterministic else trial.seeds_asked or count]
        level, least = CONFIRMATION_LEVEL / stopping.LOOKS, len(seeds)
    else:
        limit = stopping.MAX_SEEDS if trial.kind == "comparison" else int(min(max(affordable, 2), stopping.MAX_SEEDS))
        is_single = contract.deterministic or (len(contract.seeds) == 1 and trial.kind != "comparison")
        limit = trial.seeds_asked or (1 if is_single else limit)
        # Code that does use its seed then still meets its parent on the one that all results share.
        seeds = contract.seeds[:1] if contract.deterministic and limit == 1 else _seeds_for(state, reference, limit)
        least = trial.seeds_asked or 1
        level = stopping.level_for(sum(1 for record in state.trials.values() if record.design) + 1)
    noise, weight = _noise(state, trial)
    climbed = reference.judgement if trial.kind in leader.CLIMBING and reference.trial.against else None
    design = Design(
        seeds=seeds,
        min_seeds=least,
        level=level,
        noise=noise,
        noise_weight=weight,
        two_sided=trial.kind != "experiment",
        reads_grain=True,
        picked_from=len(search.settings) if (search := state.sweep_of(trial.id)) else 1,
        parent_gain=leader.total_gain(state, reference) if climbed else None,
        parent_mean=climbed.metrics.get(contract.primary.name) if climbed else None,
    )
    return TrialPlanned(trial=trial.id, against=reference.id, design=design)


def continued(state: State, record: TrialRecord) -> TrialPlanned | None:
    """The design with which a trial goes on from where it stopped, or None if more seeds would settle nothing."""
    design, judgement, reference = record.design, record.judgement, record.trial.against
    if (
        not (design and judgement and judgement.comparison and reference)
        or state.contract_of(record.trial).deterministic
    ):
        return None
    done = [pair.seed for pair in judgement.comparison.pairs]
    is_open = judgement.verdict in ("promising", "inconclusive") and not judgement.within_test_luck
    if not is_open or record.held_out or len(done) >= SEED_LIMIT:
        return None
    more = (seed for seed in _seeds_for(state, state.trials[reference], SEED_LIMIT) if seed not in done)
    seeds = [*done, *more][: min(len(done) + stopping.MAX_SEEDS, SEED_LIMIT)]
    changes = {"seeds": seeds, "min_seeds": max(len(done) + 1, stopping.MIN_SEEDS_TO_WIN), "two_sided": True}
    return TrialPlanned(trial=record.id, against=reference, design=design.model_copy(update=changes))


def ended(record: TrialRecord) -> TrialPlanned | None:
    """For a trial that was cut short, the design that stops at the pairs that it has."""
    design, found = record.design, record.judgement.comparison if record.judgement else None
    if not (record.cancelled and design and found and record.trial.against):
        return None
    kept = design.model_copy(update={"seeds": [pair.seed for pair in found.pairs]})
    return TrialPlanned(trial=record.id, against=record.trial.against, design=kept)


def seconds_of(record: TrialRecord) -> float:
    return median([r.seconds for r in record.receipts.values() if r.run.side == record.id and r.metrics] or [0])


def _drawn(state: State, id: str) -> list[int]:
    """Fixed by the quest, so that a crash cannot draw them again."""
    return random.Random(f"{state.seed_salt}/after/{id}").sample(range(1000, 1_000_000), SEED_LIMIT)


def _seeds_for(state: State, reference: TrialRecord, count: int) -> list[int]:
    """All trials against one reference take the same seeds, and share its runs.

    A result is built on because it scored well, partly by luck, so its own seeds would flatter it. They are used
    only where runs are too dear to be repeated.
    """
    trial = reference.trial
    if trial.against is None:
        return [*trial.seeds, *range(trial.seeds[-1] + 1, trial.seeds[-1] + count)][:count]
    fresh = _drawn(state, reference.id)
    if count > stopping.MIN_SEEDS_TO_WIN:
        return fresh[:count]
    made = dict.fromkeys(r.run.seed for r in state.runs_of(reference.id) if r.run.phase == "screen" and r.metrics)
    return list(dict.fromkeys([*(seed for seed in fresh if seed in made), *reversed(made), *fresh]))[:count]


def _noise(state: State, trial: Trial) -> tuple[float | None, float]:
    """From the pairs of earlier trials. At first, from the baseline's spread, which pairing can only lessen."""
    judged = (r.judged for r in state.trials.values() if r.trial.contract == trial.contract and r.design)
    compared = [each.comparison for each in judged if each and each.comparison][-_RECENT_TRIALS:]
    series = ([pair.value - pair.baseline for pair in comparison.pairs] for comparison in compared)
    if (pooled := stopping.pooled_noise([gains for gains in series if any(gains)])) and pooled[1] >= 4:
        return pooled[0], min(pooled[1], _MAX_NOISE_WEIGHT)
    baseline, name = state.trials.get(baseline_id(trial.contract)), state.contract_of(trial).primary.name
    runs = baseline.receipts.values() if baseline else ()
    values = [receipt.metrics[name] for receipt in runs if receipt.run.phase == "screen" and receipt.metrics]
    return statistics.deviation(values) * 2**0.5 if values and statistics.varies(values) else None, 1
