"""The question, and how it was studied. Only what this quest had is mentioned."""

from collections.abc import Iterator, Sequence

from ds_jupyter.claims import retrieval
from ds_jupyter.claims.events import gate_name
from ds_jupyter.experiments.measurements import findings
from ds_jupyter.experiments.records import WALL_SECONDS, Contract
from ds_jupyter.experiments.rules.luck import ASSUMED_SIZE
from ds_jupyter.experiments.state import TrialRecord, baseline_id
from ds_jupyter.reports import model, values, wording
from ds_jupyter.reports.model import Block, Span, aside, paragraph
from ds_jupyter.reports.state import State
from ds_jupyter.reports.wording import count, sentences

_VERDICTS = {
    "better": "“Better” means ahead beyond noise, at a strict level that allows for trying many changes",
    "promising": "“Promising” means ahead but not settled, and later changes may build on such a result",
}


def question(state: State, title: str) -> Iterator[Block]:
    """The goal is not repeated where it is the title, and a scratch quest has none of the user's."""
    if state.goal.strip() != title.strip() and not state.scratch:
        yield from model.paragraphs(state.goal)
    facts = [("Constraints", state.brief.constraints)]
    if scope := state.knowledge.scope:
        facts += [("As scoped", scope.question), ("Decided by", scope.criterion)]
        facts += [("Boundaries", _joined(scope.constraints)), ("Assumptions", _joined(scope.note))]
    yield from model.labelled(facts)
    if late := state.knowledge.late_scopes:
        yield aside(f"The scope was changed {count(late, 'time')} after a test had run.")


def blocks(state: State) -> Iterator[Block]:
    for contract in reversed(state.contracts):
        own = [record for record in state.trials.values() if record.trial.contract == contract.version]
        if any(record.measured for record in own):
            yield from _contract(state, contract, own)
    if made := findings.current(state):
        yield paragraph("Each measurement ran on a frozen copy of the project, and its output is kept with a hash:")
        yield from model.labelled([(record.id, Span(record.trial.command, "code")) for record in made])
    if any(state.trials[id].measured for id in state.test_contracts):
        yield paragraph(
            "The runtime, and no model, compared what each claim's test printed with the claim's criterion."
        )
    if state.knowledge.angles:
        yield paragraph("The question was split into these angles, to guide the search:")
        yield from model.bullets(state.knowledge.angles)
    for council in state.knowledge.councils:
        if council.winner:
            debate = f"Before they were tested, a model defended each of {', '.join(council.among)}"
            yield paragraph(f"{debate}, and another chose {council.winner} as the one that had to be.")
    gates = state.knowledge.gates.items()
    if overruled := [gate_name(name) for name, gate in gates if gate.passed and gate.passed.by == "user"]:
        yield aside(f"The user, and not the critic, passed {', '.join(overruled)}.")
    yield from disclosure(state)


def disclosure(state: State) -> Iterator[Block]:
    if text := retrieval.disclosure(state):
        yield aside(text)


def _contract(state: State, contract: Contract, own: Sequence[TrialRecord]) -> Iterator[Block]:
    compared = [record for record in own if record.judgement and record.judgement.comparison]
    names = [
        f"{'the best ' if each.best else ''}{wording.metric(each.name)}"
        + (f" ({'higher' if each.direction == 'max' else 'lower'} is better)" if compared else "")
        for each in contract.metrics
    ]
    opening = f"Runs were measured by {wording.series(names)}"
    if contract is not state.contract:
        opening = f"An earlier way of measuring (v{contract.version}) was replaced, and its results cannot be compared "
        opening += f"with later ones. Its runs were measured by {wording.series(names)}"
    limits = wording.series([wording.requirement(each) for each in contract.requirements])
    yield paragraph(
        sentences(
            opening, _source(contract), f"For a result to count, {limits}" if limits else "", *_noise(contract, own)
        )
    )
    if compared:
        yield paragraph(sentences(*_rule(contract, compared), _split(contract, compared)))
    baseline = state.trials.get(baseline_id(contract.version))
    commands = [("Baseline", contract.command if baseline else None), ("Evaluator", contract.evaluator)]
    commands += [("Check on every change", contract.check), ("Held-out scoring", contract.held_out)]
    commands.append(("Protected from change", ", ".join(contract.protected)))
    yield from model.labelled([(name, Span(text, "code")) for name, text in commands if text])
    if contract.version in state.waivers:
        yield aside(f"No baseline was measured: {state.waivers[contract.version]}")


def _source(contract: Contract) -> str:
    if contract.primary.name == WALL_SECONDS:
        return "The runtime timed each run"
    if contract.evaluator:
        return "A separate evaluator scored what each run wrote"
    return "Each run reported its own figures, and no separate evaluator checked them"


def _noise(contract: Contract, own: Sequence[TrialRecord]) -> Iterator[str]:
    baseline = next((record for record in own if record.trial.kind == "baseline" and record.measured), None)
    seen = [run.metrics[contract.primary.name] for run in values.own_runs(baseline)] if baseline else []
    if contract.reseed:
        yield "The seeds that the code sets were varied between runs, and the first run kept them"
    if contract.deterministic:
        yield "The task was declared deterministic, so one run of each version decides"
    elif len(set(seen)) > 1:
        low, high = (wording.number(end, max(seen) - min(seen)) for end in (min(seen), max(seen)))
        yield f"Over {wording.repeats(contract, len(seen))}, the baseline ranged from {low} to {high}"
    elif len(seen) > 1:
        yield f"The baseline gave the same value in all {len(seen)} runs, so they say nothing about noise"


def _rule(contract: Contract, compared: Sequence[TrialRecord]) -> Iterator[str]:
    rules = {record.trial.rule for record in compared}
    if "sequential" in rules:
        how = (
            "" if contract.deterministic else ", with the two run in turn" if contract.timed else ", on the same seeds"
        )
        yield f"Each change was compared with the result that it builds on{how}"
        found = {record.judgement.verdict for record in compared if record.judgement}
        yield from (text for verdict, text in _VERDICTS.items() if verdict in found and not contract.deterministic)
    if "two_stage" in rules and not contract.deterministic:
        yield "A change was called better only if it won on paired seeds, and again on fresh ones"


def _split(contract: Contract, compared: Sequence[TrialRecord]) -> str:
    """A fixed split is the default, so it is no sign that there is a test set."""
    if contract.split != "fixed":
        return "Each seed redraws the split of the same data" if contract.split == "seeded" else ""
    counts = (r.judgement.comparison.examples for r in compared if r.judgement and r.judgement.comparison)
    size, is_checked = next(filter(None, counts), contract.test_size), any(r.design for r in compared)
    if size:
        return f"The test set is fixed, with {size:,} examples" + (
            ", and a win had to exceed its luck" if is_checked else ""
        )
    allowed = f"The size of the data was not given, so a win had to exceed the luck of {ASSUMED_SIZE} examples"
    if any(r.design and r.design.reads_grain for r in compared):
        allowed += ", or of fewer if the steps of its scores showed that"
    return allowed if is_checked else ""


def _joined(parts: Sequence[str]) -> str:
    return "; ".join(part.rstrip(".") for part in parts)
