"""Which runs a trial needs, and what they amount to, by the rule that it names. `verify` calls the same code."""

import math

from ds_jupyter.experiments.measurements import estimates
from ds_jupyter.experiments.records import FailureMode, Judgement, Receipt, RuleName, Run
from ds_jupyter.experiments.rules import statistics
from ds_jupyter.experiments.rules.base import Rule
from ds_jupyter.experiments.rules.case import Case, Contrast, count_of
from ds_jupyter.experiments.rules.sequential import Sequential
from ds_jupyter.experiments.rules.two_stage import TwoStage

RULES: dict[RuleName, Rule] = {"sequential": Sequential(), "two_stage": TwoStage()}


def needed_runs(case: Case, *, first_run_survived: bool = False) -> list[Run]:
    """Every run called for so far. When they all have receipts, the trial can be judged."""
    trial = case.trial
    is_over = case.cancelled or case.tampered or case.unfair or case.failure or trial.same_as
    if is_over or (trial.against and case.reference is None):
        return []
    first = case.seeds[:1]
    runs = case.runs("smoke", first) if trial.smoke else []
    runs += (
        case.runs("check", first) if case.contract.check and trial.kind not in ("comparison", "confirmation") else []
    )
    if any(not case.receipt(run.phase, run.seed) for run in runs):
        return runs
    rest = RULES[trial.rule].needed_runs(case) if trial.against else case.runs("screen", trial.seeds)
    is_measured = all(case.receipt(run.phase, run.seed, ours=run.side == run.trial) for run in rest)
    if case.held_out_opened and is_measured and (found := final(case)):
        return case.runs("held_out", found.seeds)
    # With no smoke command the first seed goes ahead alone, so that a crash costs one run and not all.
    has_run = trial.smoke or first_run_survived or any(receipt.has_result for receipt in case.receipts)
    return runs + [run for run in rest if has_run or run.seed in first]


def final(case: Case) -> Contrast | None:
    is_compared = case.reference is not None and (case.design or case.trial.rule != "sequential")
    return RULES[case.trial.rule].final(case) if is_compared else None


def has_no_effect(case: Case) -> bool:
    found = None if case.cancelled or case.failure else final(case)
    return found is not None and not any(found.gains)


def judge(case: Case) -> Judgement:
    trial, found = case.trial, final(case)
    if unsound := _unsound(case, found):
        return unsound
    if trial.same_as:
        reason = (
            f"This is the same code and command as {trial.same_as}, so it is the same result and was not run again."
        )
        return Judgement(verdict="inconclusive", reason=reason)
    # Stored verdicts of the two-stage rule give the means of their first seeds.
    phase, seeds = (found.phase, found.seeds) if found and case.design else ("screen", trial.seeds)
    own = [receipt for seed in seeds if (receipt := case.receipt(phase, seed))]
    if not found and (trial.against or not own or (len(own) < len(seeds) and not case.is_cut_short)):
        return _failed("Some of its runs have no receipt.", "environment")
    if trial.question:
        return estimates.judge(own, trial.question)
    means = {m.name: statistics.mean([receipt.metrics[m.name] for receipt in own]) for m in case.contract.metrics}
    broken = [each.text for each in case.contract.requirements if not each.holds(means[each.metric])]
    if found:
        judgement = _finished(case, RULES[trial.rule].judge(case, found), own[0], broken)
    elif trial.kind in ("baseline", "comparator", "test"):
        judgement = Judgement(verdict=None, reason=f"Measured on {count_of(len(own))}.")
    else:
        judgement = Judgement(verdict="not_comparable", reason="The baseline was waived, so nothing was compared.")
    notes = [f"It breaks the requirement {', '.join(broken)}."] if broken else []
    if case.is_cut_short:
        why = case.cancelled or "a run kept being ended from outside"
        notes.append(f"It was cut short ({why.rstrip('.')}), and is judged on the runs that it has.")
    reason = " ".join([judgement.reason, *notes])
    return judgement.model_copy(update={"metrics": means, "broken": broken, "reason": reason})


def _unsound(case: Case, found: Contrast | None) -> Judgement | None:
    trial = case.trial
    if case.tampered:
        reason = f"Protected files differ from the contract: {', '.join(case.tampered)}."
        return Judgement(verdict="not_comparable", reason=reason, failure_mode="evaluation")
    if case.unfair:
        return Judgement(verdict="not_comparable", reason=case.unfair, failure_mode="evaluation")
    has_runs = (
        found is not None if trial.against else trial.kind == "baseline" and any(r.metrics for r in case.receipts)
    )
    if (failure := case.failure) and not (case.is_cut_short and has_runs):
        name = "The run" if trial.question and len(trial.seeds) == 1 else _name(failure)
        return _failed(f"{name} failed: {failure.problem}.", failure.failure_mode)
    if case.cancelled and not case.held_out_opened and not (case.is_cut_short and has_runs):
        return _failed(f"It was stopped before its runs were done: {case.cancelled.rstrip('.')}.", "environment")
    if trial.against and case.reference is None:
        reason = f"There is nothing to compare with: {trial.against} did not give a sound result."
        return Judgement(verdict="not_comparable", reason=reason, failure_mode="evaluation")
    return None


def _finished(case: Case, judgement: Judgement, first: Receipt, broken: list[str]) -> Judgement:
    """What every rule's verdict is given beside its own reason."""
    assert judgement.comparison is not None
    reason, is_won = judgement.reason, judgement.verdict == "better"
    if case.held_out_opened and not judgement.held_out:
        bad = (r for r in case.receipts if r.run.phase == "held_out" and (r.problem or r.tampered))
        problems = (f"{', '.join(r.tampered)} changed" if r.tampered else r.problem for r in bad)
        reason += f" The held-out check failed: {next(problems, 'it was stopped')}."
    gain = judgement.comparison.difference * (1 if judgement.comparison.direction == "max" else -1)
    if is_won and gain < case.min_gain:
        reason += f" The gain is short of the {case.min_gain:g} that was set before it ran."
    scored = first.metrics[case.contract.primary.name]
    if first.claimed is not None and not math.isclose(first.claimed, scored, rel_tol=0.01):
        reason += " The run reported another score for itself, and only the evaluator's counts."
    is_loss = judgement.verdict == "worse" and case.trial.kind == "experiment"
    update = {"criterion_met": is_won and gain >= case.min_gain and not broken, "reason": reason}
    return judgement.model_copy(update=update | {"failure_mode": "direction" if is_loss else "none"})


def _failed(reason: str, mode: FailureMode) -> Judgement:
    return Judgement(verdict="failed", reason=reason, failure_mode=mode)


def _name(receipt: Receipt) -> str:
    run = receipt.run
    whose = "The" if run.side == run.trial else f"{run.side}'s"
    return {"smoke": f"{whose} smoke run", "check": "The check"}.get(run.phase, f"{whose} run with seed {run.seed}")
