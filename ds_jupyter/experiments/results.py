"""Trials as people, programs and the agent read them."""

import re
from operator import not_
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ds_jupyter.core.text import listed, shorten
from ds_jupyter.experiments import leader, recommendation
from ds_jupyter.experiments.measurements import wording
from ds_jupyter.experiments.records import (
    Comparison,
    Contract,
    Estimate,
    EvaluationSummary,
    Kind,
    Receipt,
    Recommendation,
    Slice,
    Verdict,
)
from ds_jupyter.experiments.state import State, TrialRecord
from ds_jupyter.experiments.summary import slice_of

DEFAULT_CRITERION = "Beats its parent on the primary metric."
SEEDED_SPLITS = "The seeds redraw the split, so an interval is about this data set, and not about new data."


class Result(BaseModel):
    """One trial. This is RESULT.json, and what `--json` prints."""

    model_config = ConfigDict(defer_build=True)

    version: Literal[1] = 1
    id: str
    kind: Kind
    status: Literal["running", "confirmed", "judged", "measured"]
    verdict: Verdict | None = None
    reason: str = ""
    metrics: dict[str, float] = {}
    comparison: Comparison | None = None
    against_baseline: Comparison | None = None
    leader: bool = False
    params: dict[str, str] = {}
    broken: list[str] = []
    same_as: str | None
    removes: str | None
    rule: str
    other_comparisons: list[Comparison] = []
    evaluation_summary: EvaluationSummary | None = None
    # None where the criterion is in words, which no code has checked.
    criterion_met: bool | None = False
    on_this_split: bool = False
    held_out: Comparison | None = None
    held_out_protection: Literal["sealed", "tamper-evident"] | None = None
    metric_source: str | None = None
    parent: str | None = None
    against: str | None
    hypothesis: str | None = None
    success_criterion: str | None = None
    min_gain: float | None = None
    slice: Slice | None = None
    author: str
    command: str
    commit: str
    contract_version: int
    contract: Contract
    baseline_waived: str | None
    imported_from: str | None
    changed_variables: list[str]
    started_without: list[str]
    receipts: list[Receipt]
    # Runs that do not count, and why.
    set_aside: list[Receipt]
    set_aside_because: list[str]
    # Only a measurement has these. The paths start from the quest's folder.
    question: str = Field(default="", exclude_if=not_)
    estimates: list[Estimate] = Field(default=[], exclude_if=not_)
    figures: list[str] = Field(default=[], exclude_if=not_)
    tables: list[str] = Field(default=[], exclude_if=not_)

    @property
    def headline(self) -> str:
        """The name of the one number that stands for it in a table."""
        if self.kind != "measurement":
            return self.contract.primary.name
        return next((each.name for each in wording.headline(self.estimates)), "")


def params_of(command: str) -> dict[str, str]:
    """The values that a command line gives its flags, as in `--lr 0.1`, `--lr=0.1` and `lr=0.1`."""
    found = re.finditer(r"(?<!\S)(?:--([A-Za-z][\w.-]*)[= ]|([A-Za-z][\w.]*)=)(?!--)([^\s;|&]+)", command)
    return {each[1] or each[2]: each[3].strip("'\"") for each in found}


def _params(state: State, record: TrialRecord) -> dict[str, str]:
    search = state.sweep_of(record.id)
    swept = search.values_of(search.winner) if search and search.winner else {}
    return {} if record.trial.kind == "sweep" else params_of(record.trial.command) | record.trial.values | swept


def label(record: TrialRecord) -> str:
    """The verdict, or what stands in for one."""
    if record.active or not record.judgement:
        return "running"
    return record.judgement.verdict or (
        "measured" if record.trial.kind in ("test", "sweep", "measurement") else "confirmed"
    )


def result_of(state: State, record: TrialRecord, first: TrialRecord | None = None) -> Result:
    """`first` is the leader, for a caller that has it already."""
    trial, judgement = record.trial, record.judgement
    receipts = list(record.receipts.values())
    result = Result(
        status="running" if record.active else "judged" if judgement and judgement.verdict else "confirmed",
        evaluation_summary=record.summary,
        metric_source=next((receipt.source for receipt in receipts if receipt.source), None),
        slice=slice_of(state, trial.id),
        contract_version=trial.contract,
        contract=state.contract_of(trial),
        baseline_waived=state.waivers.get(trial.contract),
        changed_variables=trial.changed_variables,
        started_without=sorted({path for r in receipts if r.run.side == trial.id for path in r.started_without}),
        receipts=receipts,
        set_aside=list(record.set_aside.values()),
        set_aside_because=list(dict.fromkeys(event.reason for event in record.redone if event.reason)),
        leader=record is (first or leader.leader(state)),
        params=_params(state, record),
        **trial.model_dump(include={"same_as", "removes", "rule", "parent"}),
        **trial.model_dump(include={"id", "kind", "against", "author", "command", "commit", "imported_from"}),
    )
    if judgement:
        for name in ("verdict", "reason", "metrics", "comparison", "criterion_met", "on_this_split", "held_out"):
            setattr(result, name, getattr(judgement, name))
        result.other_comparisons, result.broken = judgement.others, judgement.broken
        result.against_baseline = leader.against_baseline(state, record)
    if trial.question:
        _add_findings(result, record, trial.question.text)
    if record.held_out:
        result.held_out_protection = "sealed" if record.held_out.sealed else "tamper-evident"
    if idea := state.ideas.get(trial.id):
        result.parent, result.hypothesis = idea.parent, idea.hypothesis
        result.success_criterion, result.min_gain = idea.criterion, idea.min_gain
        if result.criterion_met and idea.criterion != DEFAULT_CRITERION and trial.rule == "sequential":
            result.criterion_met = None
    elif campaign := state.campaigns.get(record.campaign or ""):
        result.parent = campaign.parent
    return result


def _add_findings(result: Result, record: TrialRecord, question: str) -> None:
    result.question, result.criterion_met = question, None
    if record.measured and record.judgement:
        first = min((receipt for receipt in result.receipts if receipt.has_result), key=lambda each: each.run.seed)
        result.status, result.estimates = "measured", record.judgement.estimates
        result.figures = [f"{first.folder}/output/{name}" for name in first.figures]
        result.tables = [f"{first.folder}/output/{name}" for name in first.tables]


def gain(state: State, record: TrialRecord) -> float | None:
    """Over the baseline, where positive is better."""
    total = leader.total_gain(state, record) if record.trial.against else None
    return total.mean if total else None


def ranked(state: State) -> list[TrialRecord]:
    """The current contract's experiments: the leader, and then the others by their gain over the baseline."""
    first = leader.leader(state)

    def standing(record: TrialRecord) -> tuple[bool, bool, float]:
        found = gain(state, record)
        return record is not first, found is None, -(found or 0)

    current = (r for r in state.trials.values() if not is_superseded(state, r))
    return sorted(
        (r for r in current if r.trial.kind == "experiment" or r is first is not state.baseline), key=standing
    )


def best(state: State) -> TrialRecord | None:
    """The recommended result, which is the leader unless another was chosen. None while that is the baseline."""
    first = recommendation.chosen(state)
    return None if first is state.baseline else first


def figure(value: float, sign: bool = False, digits: int = 4) -> str:
    """A price or a count is written out, where `g` would give it an exponent."""
    form = ".0f" if 10**digits - 0.5 <= abs(value) < 1e9 else f".{digits}g"
    return f"{value:{'+' if sign else ''}{form}}"


def difference_text(comparison: Comparison) -> str:
    text, *ends = (figure(each, True, 3) for each in (comparison.difference, *(comparison.interval or ())))
    return f"{text} (95% interval {' to '.join(ends)})" if ends else text


def both(comparison: Comparison) -> tuple[str, str]:
    """Its two sides, with enough digits to differ."""
    shown = [(figure(comparison.value, digits=n), figure(comparison.baseline, digits=n)) for n in range(4, 11)]
    return next((pair for pair in shown if pair[0] != pair[1]), shown[0])


def comparison_text(comparison: Comparison) -> str:
    values = " against ".join(both(comparison))
    return f"{comparison.metric} {values}, a difference of {difference_text(comparison)}"


def figures_text(record: TrialRecord) -> str:
    judgement = record.judgement
    if judgement and judgement.estimates:
        first = wording.headline(judgement.estimates)
        more = [f"and {len(first) - 4} more"] if len(first) > 4 else []
        return ", ".join([*(f"{each.name} {wording.estimate_text(each)}" for each in first[:4]), *more])
    if judgement and judgement.comparison:
        return comparison_text(judgement.comparison) + (", on this split" if judgement.on_this_split else "")
    return ", ".join(f"{name} {figure(value)}" for name, value in judgement.metrics.items()) if judgement else ""


def one_line(state: State, record: TrialRecord) -> str:
    result = result_of(state, record)
    lineage = f" (from {result.parent})" if result.parent else ""
    versus = f" against {result.against}" if result.comparison and result.against != result.parent else ""
    versus += ", the leader" if result.leader and result.against else ""
    words = result.evaluation_summary.takeaway if result.evaluation_summary else ""
    words = result.question if record.trial.question else words
    total = result.against_baseline if record.against_kind != "baseline" and result.kind != "slice" else None
    details = [
        figures_text(record) or shorten(result.reason, 160),
        f"{total.difference:+.3g} in all" if total else "",
        words,
    ]
    versus += f" under the replaced contract v{result.contract_version}" * is_superseded(state, record)
    return " | ".join(filter(None, [f"{record.id}{lineage}: {label(record)}{versus}", *details]))


def is_superseded(state: State, record: TrialRecord) -> bool:
    return record.trial.contract not in (0, len(state.contracts))


def statement(state: State) -> str:
    """What the receipts support, in the runtime's words. It goes beside whatever the agent says."""
    words = [_search_text(state), *_measured_text(state)]
    chosen = best(state)
    if chosen and (total := leader.against_baseline(state, chosen)) and total.interval:
        words.insert(1, SEEDED_SPLITS if state.contract_of(chosen.trial).split == "seeded" else "")
    return " ".join(filter(None, words)) or "Nothing was measured."


def _measured_text(state: State) -> list[str]:
    """The latest measurements, and the tests of claims."""
    records = state.trials.values()
    latest = list({r.trial.question.name: r for r in records if r.trial.question and r.measured}.values())
    words = [f"Measured in {r.id}: {figures_text(r) or 'figures or tables only'}." for r in latest[-3:]]
    words += [f"Also measured: {listed([r.id for r in latest[:-3]])}."] if latest[:-3] else []
    if tests := [record for record in records if record.trial.kind == "test"]:
        words.append(f"Tests of claims: {len(tests)}, of which {sum(r.measured for r in tests)} ran to their end.")
    return words


def _search_text(state: State) -> str:
    tried = [record for record in state.trials.values() if record.trial.kind == "experiment"]
    made = recommendation.standing(state)
    is_chosen = recommendation.chosen(state) is not leader.leader(state)
    if not tried:
        if made and is_chosen:
            return recommended_text(state, made)
        baseline = state.baseline
        return f"The baseline measured {figures_text(baseline)}." if baseline and baseline.measured else ""
    failed = sum(1 for record in tried if record.judgement and record.judgement.verdict == "failed")
    count = f"{len(tried)} experiment{'s were' if len(tried) > 1 else ' was'} tried"
    count += f", of which {failed} failed" if failed else ""
    count += f", under {len(state.contracts)} versions of the contract" if len(state.contracts) > 1 else ""
    if wins := [record.id for record in tried if is_superseded(state, record) and label(record) == "better"]:
        count += f". Wins under an earlier one are not ranked: {', '.join(wins[-5:])}"
    if made and is_chosen:
        return f"{recommended_text(state, made)} {count}."
    if not state.baseline:
        return f"{count}. The baseline was waived, so nothing was compared."
    first = best(state)
    if not first or not (total := leader.against_baseline(state, first)):
        return f"Nothing was shown to beat the {'current ' if wins else ''}baseline. {count}."
    check = leader.confirmation_of(state, first)
    judged = check.judgement if check and not check.active else None
    figures = comparison_text(judged.comparison if judged and judged.comparison else total)
    figures += f" {afresh(state.contract_of(first.trial))}" if judged else ""
    figures += ", on this split" if first.judgement and first.judgement.on_this_split else ""
    standing = "Best confirmed result" if leader.is_confirmed(state, first) else "Best result, not confirmed"
    return " ".join([f"{standing}: {first.id}, with {figures}. {count}.", *steps_text(state, first)])


def afresh(contract: Contract) -> str:
    """How a confirmation was measured. New seeds tell nothing new about deterministic code."""
    return "when run again" if contract.deterministic else "on unused seeds"


def recommended_text(state: State, made: Recommendation) -> str:
    """A result that was chosen over the leader, with the figures of both."""
    record, first = state.trials[made.trial], leader.leader(state)

    def standing(each: TrialRecord) -> str:
        check = leader.confirmation_of(state, each)
        judged = check.judgement.comparison if check and check.judgement and not check.active else None
        if not (total := judged or leader.against_baseline(state, each)):
            return figures_text(each)
        where = f" {afresh(state.contract_of(each.trial))}" if judged else ""
        where += ", on this split" if each.judgement and each.judgement.on_this_split else ""
        gain = "a confirmed gain" if leader.is_confirmed(state, each) else "not a confirmed gain"
        return f"{comparison_text(total)}{where}, which is {gain} over the baseline"

    name = "the baseline" if record is state.baseline else record.id
    text = f"Recommended by the {made.author}: {name}, with {standing(record)}. Reason: {made.reason.rstrip('.')}."
    if first is None or first is state.baseline:
        return text + (" Nothing was shown to beat the baseline." if first else "")
    return f"{text} The leader on the metric is {first.id}, with {standing(first)}."


def steps_text(state: State, record: TrialRecord) -> list[str]:
    """What the ablations of a result, and of those that it came from, have shown."""
    on_path = {step.id for step in leader.path_to(state, record)}
    checks = [r for r in state.trials.values() if r.trial.removes and r.trial.parent in on_path and not r.active]
    outcomes = {str(check.trial.removes): label(check) for check in checks if check.measured}
    words = {"worse": "Steps that mattered", "better": "Harmful steps, taken out"}
    won, unproven = "Steps that won when they were made, and were not tested again", "Steps not shown to matter"
    groups: dict[str, list[str]] = {}
    for step, outcome in outcomes.items():
        groups.setdefault(words.get(outcome, unproven), []).append(step)
    for each in leader.path_to(state, record) if groups else ():
        if each.trial.kind == "experiment" and each.id not in outcomes:
            groups.setdefault(won if label(each) == "better" else unproven, []).append(each.id)
    titles = (words["worse"], won, words["better"], unproven)
    return [f"{title}: {', '.join(groups[title])}." for title in titles if title in groups]


def view_notes(result: Result) -> list[str]:
    """What a reader must know about what the runs saw."""
    notes = []
    if result.changed_variables:
        shown = (text if "=" in text else f"{text} unset" for text in result.changed_variables)
        notes.append(f"Environment variables are part of the change: {shorten(', '.join(shown), 400)}.")
    if result.started_without:
        notes.append(f"Runs started without {listed(result.started_without)}, which the command writes itself.")
    if taken := [path for receipt in result.receipts for path in receipt.candidate_paths]:
        notes.append(f"The evaluator used this idea's version of {listed(taken)}.")
    return [*notes, *(reason for reason in result.set_aside_because if reason != result.reason)]
