"""The search: which steps of the recommended result mattered, and what else was tried."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ds_jupyter.core.text import listed, shorten
from ds_jupyter.experiments import leader, recommendation, results, summary
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.reports import model, plots, wording
from ds_jupyter.reports.ledger import Ledger
from ds_jupyter.reports.model import Block, Span, aside, paragraph, table
from ds_jupyter.reports.state import State
from ds_jupyter.reports.wording import count, link, sentences

_MAX_ROWS = 20
_ORDER = ("better", "promising", "worse", "inconclusive", "not_comparable", "failed", "running")
_TALLIED = {
    "better": "won",
    "promising": "looked ahead",
    "worse": "did harm",
    "inconclusive": "showed no clear gain",
    "not_comparable": "could not be compared",
    "failed": "failed to run",
}
_MATTERED, _HARMED, _UNSHOWN, _WON, _UNSETTLED = (
    "mattered",
    "did harm, and was taken out",
    "was not shown to matter",
    "helped when it was added",
    "is not settled",
)


def experiments(state: State) -> list[TrialRecord]:
    """Those of the current contract. A repeat of an earlier one is no change."""
    changes = (r for r in state.trials.values() if r.trial.kind == "experiment" and not r.trial.same_as)
    return [record for record in changes if not results.is_superseded(state, record)]


def steps_of(state: State, record: TrialRecord | None) -> list[TrialRecord]:
    path = leader.path_to(state, record) if record else []
    return [step for step in path if step.trial.kind == "experiment" and not step.trial.same_as]


def tally(tried: Sequence[TrialRecord]) -> str:
    counts = Counter(results.label(record) for record in tried)
    if len(tried) == 1:
        return f"One change was tried, and it {_TALLIED[results.label(tried[0])]}"
    parts = [f"{counts[label]} {words}" for label, words in _TALLIED.items() if counts[label]]
    return f"Of {len(tried)} changes tried, {wording.series(parts)}"


def ablation_of(state: State, record: TrialRecord, step: TrialRecord) -> TrialRecord | None:
    """The latest run without a step, of this result or of one that it came from."""
    path = {each.id for each in leader.path_to(state, record)}
    checks = [r for r in state.trials.values() if r.trial.removes == step.id and r.trial.parent in path]
    sound = [check for check in checks if check.measured and not check.active]
    return next((check for check in sound if check.id in path), sound[-1] if sound else None)


def objection_to(state: State, record: TrialRecord) -> str:
    gate = state.knowledge.gates.get(f"script:{record.id}")
    return gate.objection.reason if gate and gate.objection and not gate.passed else ""


def finding(state: State, record: TrialRecord, step: TrialRecord) -> str:
    """What is known of one step of a result."""
    if check := ablation_of(state, record, step):
        if any(each is check for each in leader.path_to(state, record)):
            return _HARMED if results.label(check) == "better" else "was taken out"
        harm = {"better": "does harm, and is still in", "promising": "may do harm"}
        return _MATTERED if results.label(check) == "worse" else harm.get(results.label(check), _UNSHOWN)
    return {"better": _WON, "promising": _UNSETTLED, "worse": "cost some of the gain"}.get(
        results.label(step), _UNSHOWN
    )


def in_short(state: State, record: TrialRecord) -> str:
    steps, tried = steps_of(state, record), [r for r in experiments(state) if not r.active]
    parts_of_it = {step.id for step in steps}
    parts_of_it |= {id for step in steps if step.id in state.ideas for id in state.ideas[step.id].combines}
    others = [each for each in tried if each.id not in parts_of_it]
    were = count(len(others), "other change was", "other changes were")
    rest = f"Outside this result, {were} tried" if others else ""
    if len(steps) < 2:
        return sentences(rest)
    groups: dict[str, list[str]] = {}
    for step in steps:
        groups.setdefault(finding(state, record, step), []).append(step.id)
    parts = [f"{wording.series(ids)} {words if len(ids) == 1 else _plural(words)}" for words, ids in groups.items()]
    return sentences(f"It was built in {len(steps)} steps: {'; '.join(parts)}", rest)


def _plural(words: str) -> str:
    forms = {"was": "were", "is": "are", "does": "do", "it": "they"}
    return " ".join(forms.get(word, word) for word in words.split())


def change(ledger: Ledger, record: TrialRecord) -> list[Span]:
    """The idea behind a result, and how its command and code differ from those that it is compared with."""
    state, trial = ledger.state, record.trial
    idea, before = state.ideas.get(record.id), state.trials.get(trial.against or "")
    spans = model.line(f"{sentences(shorten(idea.hypothesis, 240))} " if idea and idea.hypothesis else "")
    spans += model.line(f"Takes in {wording.series(idea.combines)}. ") if idea and idea.combines else []
    if not before:
        return [*spans, Span(shorten(trial.command, 120), "code")]
    if words := " ".join(filter(None, [_new_words(before.trial.command, trial.command), *trial.changed_variables])):
        spans += [Span(shorten(words, 120), "code"), Span(" ")]
    elif before.trial.command != trial.command:
        spans += [Span(shorten(trial.command, 120), "code"), Span(" ")]
    edited = ledger.edited(before.trial, trial)
    return [*spans, *model.line(f"Edits {listed(edited)}." if edited else "")]


def _new_words(before: str, after: str) -> str:
    """What a command adds or sets otherwise. Empty if it also drops something, which that would hide."""
    old, new = _arguments(before), _arguments(after)
    kept = {each.replace("=", " ").split()[0] for each in new if each.strip("=")}
    if any(each not in new and not (each[0] == "-" and each.replace("=", " ").split()[0] in kept) for each in old):
        return ""
    return " ".join(each for each in new if each not in old)


def _arguments(command: str) -> list[str]:
    """A flag goes with the word after it."""
    found: list[str] = []
    for word in command.split():
        if found and found[-1].startswith("--") and not {" ", "="} & set(found[-1]) and not word.startswith("--"):
            found[-1] += f" {word}"
        else:
            found.append(word)
    return found


def mattered(ledger: Ledger) -> list[Block]:
    """The whole section, whose heading claims no more than is known."""
    state = ledger.state
    chosen = recommendation.chosen(state)
    if not chosen or not (steps := steps_of(state, chosen)):
        return []
    edited = ledger.edited(state.baseline.trial, chosen.trial) if state.baseline else []
    how = f" runs as follows, with its own version of {listed(edited)}:" if edited else " runs as:"
    command: list[Block] = [paragraph(link(chosen), how), model.Code(chosen.trial.command)]
    if len(steps) > 1:
        return model.section("What mattered", [*_steps(ledger, chosen, steps), *command])
    spans = [span for span in change(ledger, steps[0]) if span.text != chosen.trial.command]
    told = [model.Paragraph(spans)] if any(span.kind == "text" and span.text.strip() for span in spans) else []
    return model.section("What was changed", [*told, *command])


def _steps(ledger: Ledger, chosen: TrialRecord, steps: Sequence[TrialRecord]) -> Iterator[Block]:
    state = ledger.state
    checks = [ablation_of(state, chosen, step) for step in steps]
    columns = ["Step", "Change", "Adding it", *(["Leaving it out"] if any(checks) else []), "Finding"]
    rows: list[list[model.Cell]] = []
    for step, check in zip(steps, checks, strict=True):
        without = [_difference(check) if check else "not tested"] if any(checks) else []
        rows.append([link(step), change(ledger, step), _difference(step), *without, finding(state, chosen, step)])
    yield table(columns, rows)
    notes = [_differences_are(state, steps), "Each step was added to the one above it"]
    notes += ["To see whether it is needed, it was later left out of the result that led then"] if any(checks) else []
    notes += ["A step that later ones rewrote or rely on is not tested"] if any(checks) and not all(checks) else []
    yield aside(sentences(*notes, _surer_than_shown([*steps, *filter(None, checks)])))
    plot, how = plots.climb(state, [r for r in experiments(state) if r.measured], leader.path_to(state, chosen))
    yield model.Figure(plot, model.line(how))


def _difference(record: TrialRecord) -> str:
    found = record.judgement.comparison if record.judgement and record.measured else None
    return wording.difference(found, brief=True) if found and results.label(record) != "not_comparable" else ""


def _surer_than_shown(records: Sequence[TrialRecord]) -> str:
    """Explain a verdict that the interval beside it does not bear out."""
    for record in records:
        found = record.judgement.comparison if record.judgement else None
        is_judged = record.design and record.design.noise and results.label(record) in ("better", "worse")
        if found and is_judged and (not found.interval or found.interval[0] < 0 < found.interval[1]):
            return "A verdict also draws on the noise of earlier trials, so it can be surer than a few runs' interval"
    return ""


def _differences_are(state: State, records: Sequence[TrialRecord]) -> str:
    primary = state.contract_of(records[0].trial).primary
    intervals = ", with 95% intervals" if any("(" in _difference(record) for record in records) else ""
    side = "higher" if primary.direction == "max" else "lower"
    return f"The figures are differences in {wording.metric(primary.name)} ({side} is better){intervals}"


def others(ledger: Ledger, *, is_drawn: bool) -> Iterator[Block]:
    """The experiments that are no step of the recommended result. `is_drawn` is whether the author drew them."""
    state = ledger.state
    steps = {step.id for step in steps_of(state, recommendation.chosen(state))}
    rest = [record for record in experiments(state) if record.id not in steps and not record.active]
    shown = sorted(rest, key=lambda record: _ORDER.index(results.label(record)))[:_MAX_ROWS]
    if not state.baseline:
        rows: list[list[model.Cell]] = [
            [link(r), change(ledger, r), values_text(r) or wording.reason(state, r)] for r in shown
        ]
        yield from [table(["Name", "Change", "Result"], rows)] if rows else []
        return
    if shown:
        yield table(
            ["Name", "Change", "Compared with", "Difference", "Outcome"],
            (
                [link(r), change(ledger, r), wording.name(state, r.trial.against), _difference(r), outcome(state, r)]
                for r in shown
            ),
        )
        more = f"{len(rest) - len(shown)} more are under All trials" if len(rest) > len(shown) else ""
        explained = _differences_are(state, shown) if any(map(_difference, shown)) else ""
        if note := sentences(explained, _surer_than_shown(shown), more):
            yield aside(note)
    listed_ids = steps | {record.id for record in shown}
    drawn = [r for r in experiments(state) if r.id in listed_ids and _difference(r)][: plots.MAX_ROWS]
    if len(drawn) > 1 and shown and not is_drawn and state.contract:
        plot, how = plots.differences(state, drawn, state.contract.primary.name)
        yield model.Figure(plot, model.line(how))


def outcome(state: State, record: TrialRecord) -> list[Span]:
    reason = shorten(wording.reason(state, record), 300)
    return [Span(f"{wording.capital(wording.qualified_verdict(record))}.", bold=True), Span(f" {reason}")]


def values_text(record: TrialRecord) -> str:
    means = record.judgement.metrics if record.judgement and record.measured else {}
    return ", ".join(f"{wording.metric(name)} {wording.number(value)}" for name, value in means.items())


def checks(state: State) -> Iterator[Block]:
    """The slices of analyses, and direct comparisons of two results."""
    rows: list[list[model.Cell]] = []
    for record in state.trials.values():
        if (
            record.trial.kind in ("slice", "comparison")
            and not record.active
            and not results.is_superseded(state, record)
        ):
            part, other = summary.slice_of(state, record.id), wording.name(state, record.trial.against)
            asked = f"Is {wording.name(state, record.trial.parent)} better than {other}?"
            asked = sentences(part.question, f"Predicted: {part.expect} than {other}") if part else asked
            rows.append([link(record), asked, _difference(record), outcome(state, record)])
    if rows:
        yield table(["Name", "Question", "Difference", "Outcome"], rows)


def comparisons(state: State, records: Sequence[TrialRecord]) -> Block:
    """The table that a draft asks for."""

    def row(record: TrialRecord) -> list[model.Cell]:
        metric, judgement = state.contract_of(record.trial).primary.name, record.judgement
        assert judgement is not None
        start: list[model.Cell] = [link(record), wording.metric(metric)]
        if not (found := judgement.comparison):
            value = wording.number(judgement.metrics[metric]) if metric in judgement.metrics else ""
            return [*start, value, "", "", wording.verdict(record)]
        ours, theirs = wording.both(found)
        other = f"{wording.name(state, record.trial.against)}, {theirs}"
        verdict = wording.qualified_verdict(record) + (" on this split" if judgement.on_this_split else "")
        return [*start, ours, other, wording.difference(found), verdict]

    return table(["Trial", "Metric", "Mean", "Against", "Difference", "Verdict"], map(row, records))
