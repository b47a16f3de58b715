"""The results so far and the outlook of the search, put into words for the model."""

from ds_jupyter.agent import budget, climb, reserve
from ds_jupyter.agent.state.quest import State
from ds_jupyter.core.text import shorten
from ds_jupyter.experiments import leader, recommendation, results
from ds_jupyter.experiments.measurements import findings
from ds_jupyter.experiments.records import Contract
from ds_jupyter.experiments.state import TrialRecord

_BEST, _LATEST, _OTHERS, _MEASUREMENTS = 8, 6, 6, 12


def scoreboard(state: State, now: float) -> str:
    """The leader first, then the best and the latest tries. The rest are named, so that none is tried twice."""
    measured = [results.one_line(state, record) for record in findings.current(state)[-_MEASUREMENTS:]]
    if state.contract is None:
        return "\n".join(measured) or "No results yet."
    experiments = results.ranked(state)
    latest = {record.id for record in sorted(experiments, key=lambda record: record.at)[-_LATEST:]}
    shown = {record.id: record for rank, record in enumerate(experiments) if rank < _BEST or record.id in latest}
    earlier = [r for r in state.trials.values() if r.trial.kind == "experiment" and results.is_superseded(state, r)]
    checks = [r for r in state.trials.values() if r.trial.kind in ("comparison", *reserve.CONFIRMING)]
    checks = [record for record in checks if record.id not in shown]
    slices = [record for record in state.trials.values() if record.trial.kind == "slice"]
    listed = (*shown.values(), *earlier[-_OTHERS:], *checks[-_OTHERS:], *slices[-2 * _OTHERS :])
    lines = [
        *_terms(state.contract),
        results.one_line(state, state.baseline) if state.baseline else "The baseline was waived.",
        *(results.one_line(state, record) for record in listed),
        *measured,
    ]
    if rest := [f"{record.id} ({results.label(record)})" for record in experiments if record.id not in shown]:
        lines.append(f"Also tried, {len(rest)} in all: {shorten(', '.join(rest), 2000)}")
    lines.append(outlook(state, now))
    if waiting := [id for id in state.ideas if id not in state.trials and not state.sweep_of(id)]:
        lines.append(f"Submitted but not run: {', '.join(waiting)}")
    return "\n".join(filter(None, lines))


def _terms(contract: Contract) -> list[str]:
    metrics = ", ".join(f"{metric.name} ({metric.direction})" for metric in contract.metrics)
    rules = [each.text for each in contract.requirements] + ([f"`{contract.check}` passes"] if contract.check else [])
    return [
        f"Contract v{contract.version}: {metrics}; split: {contract.split}; command: {contract.command}",
        "It is declared deterministic, so one run decides." if contract.deterministic else "",
        "Runs are reseeded: seeds in the code vary with the run, so leave them." if contract.reseed else "",
        f"Held out, and hidden from jobs: {', '.join(contract.held_out_files)}. `assess_report` or `complete_quest` "
        "first scores the recommended result on it, once, and the report then shows that."
        if contract.held_out
        else "",
        f"Required of a leader: {', '.join(rules)}" if rules else "",
        f"Protected, so never change: {', '.join(contract.protected)}" if contract.protected else "",
    ]


def outlook(state: State, now: float) -> str:
    """What leads, how long it has, and what is left to spend."""
    first = leader.leader(state)
    if not first or not first.measured:
        return ""
    tries, parts = climb.tries_since(state, first), [_leader(state, first)]
    parts += [f"Tries since it took the lead: {tries}."] if tries else []
    if made := recommendation.standing(state):
        parts.append(f"The {made.author} recommends {made.trial}: {made.reason.rstrip('.')}.")
    elif lapsed := state.recommendation:
        parts.append(f"The recommendation of {lapsed.trial} has lapsed. `recommend` it again if it still holds.")
    if state.budget.runs:
        kept = reserve.reserve_of(state).runs
        left = f"Runs left for ideas: {max(state.budget.runs - kept - state.usage.runs, 0)}"
        kept = min(kept, max(state.budget.runs - state.usage.runs, 0))
        parts.append(f"{left}; {kept} more are kept for the confirmation." if kept else f"{left}.")
    if state.mode != "autonomous" or reserve.is_wrapping_up(state):
        return " ".join(parts)
    if budget.is_nearly_spent(state, now):
        parts.append("The budget is nearly spent: start no new idea, and go on to the report or `complete_quest`.")
    elif tries >= climb.STUCK_TRIES:
        parts.append(f"Change direction: {'; '.join(climb.ways_on(state, first))}.")
        parts += (
            ["This is a plateau, so you may stop once those have failed too."] if tries >= climb.PLATEAU_TRIES else []
        )
    elif aside := climb.gains_left_aside(state, first):
        parts.append(f"Gains that it lacks, unless you have made them again: {', '.join(aside[:_OTHERS])}.")
    return " ".join(parts)


def _leader(state: State, first: TrialRecord) -> str:
    if not (total := leader.against_baseline(state, first)):
        return "The baseline leads."
    steps = [f"without {r.trial.removes}" if r.trial.removes else r.id for r in leader.path_to(state, first)]
    way = f" Its steps: {', '.join(steps)}." if len(steps) > 1 else ""
    standing = "beyond noise" if leader.is_confirmed(state, first) else "not confirmed"
    return f"The leader is {first.id}, at {total.difference:+.3g} from the baseline ({standing}).{way}"
