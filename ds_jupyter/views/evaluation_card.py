"""The card of one trial, and the parts of it that other cards show too."""

from functools import lru_cache

from ds_jupyter.agent.state.quest import State, Store
from ds_jupyter.claims import knowledge
from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.core.text import shorten
from ds_jupyter.experiments import changes, leader, names, recommendation, results
from ds_jupyter.experiments.measurements import wording
from ds_jupyter.experiments.records import Receipt
from ds_jupyter.experiments.results import Result, figure, result_of
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.experiments.summary import reference_name
from ds_jupyter.reports.trial_pages import place_of
from ds_jupyter.views import buttons, charts
from ds_jupyter.views.baseline_hints import hints
from ds_jupyter.views.job_card import overview_bars
from ds_jupyter.views.knowledge_card import tag_badge
from ds_jupyter.views.summary_fields import fields_table
from ds_jupyter.views.wire import (
    Action,
    Actions,
    Block,
    Card,
    CardRef,
    Cell,
    Code,
    Facts,
    Pictures,
    Section,
    Table,
    Text,
    Tone,
)

_TONES: dict[str, Tone] = {"better": "good", "confirmed": "good", "running": "active", "promising": "warn"}
_TONES |= {"not_comparable": "warn", "worse": "bad", "failed": "bad"}
DIFF_LIMIT, MAX_ESTIMATES = 20_000, 12


def badge_of(record: TrialRecord) -> Cell:
    label = results.label(record)
    split = " on this split" if label == "better" and record.judgement and record.judgement.on_this_split else ""
    return Cell(text=label.replace("_", " ") + split, tone=_TONES.get(label, "neutral"))


def findings(state: State, record: TrialRecord) -> list[Block]:
    """The takeaway, the figures and the six fields."""
    if not record.judgement:
        return []
    result, tone = result_of(state, record), badge_of(record).tone or "neutral"
    blocks: list[Block] = []
    if claim := knowledge.tested_by(state, record):
        blocks.append(Text(text=names.in_text(state, f"{claim.id} is {claim.tag}: {claim.text}")))
    # A baseline has one only if it failed, and that speaks of a change.
    if summary := result.evaluation_summary if record.trial.kind != "baseline" else None:
        blocks.append(Text(text=summary.takeaway, style="lead"))
    reason, advice, rest = result.reason.partition(buttons.SEEDS_ADVICE)
    blocks.append(Text(text=names.in_text(state, (reason + rest).strip())))
    blocks += [Text(text=advice, style="advice")] if advice else []
    blocks.append(Facts(items=[*_figures(result, reference_name(record)), *_beside_rival(state, record)]))
    if comparison := result.comparison:
        other = reference_name(record).split()[-1]
        blocks.append(Pictures(pictures=[charts.seeds(comparison, other, tone), charts.interval(comparison, tone)]))
    if summary:
        blocks.append(fields_table(summary))
    if notes := _caveats(state, result):
        blocks.append(Text(text=" ".join(notes), style="muted"))
    return [block for block in blocks if not isinstance(block, Facts) or block.items]


def _figures(result: Result, other: str) -> list[tuple[str, str]]:
    if result.estimates:
        return [(each.name, wording.estimate_text(each)) for each in wording.headline(result.estimates)[:MAX_ESTIMATES]]
    if not (main := result.comparison):
        return [(name, figure(value)) for name, value in result.metrics.items()]
    items = list(zip((main.metric, other.split()[-1].title()), results.both(main), strict=True))
    items.append(("Difference", results.difference_text(main)))
    if result.against_baseline and result.against_baseline != main and result.kind != "slice":
        items.append(("In all, against the baseline", results.difference_text(result.against_baseline)))
    items += [(c.metric, f"{figure(c.value)}, {results.difference_text(c)}") for c in result.other_comparisons]
    if result.held_out:
        items.append((f"Held out ({result.held_out_protection})", results.difference_text(result.held_out)))
    return items


def _beside_rival(state: State, record: TrialRecord) -> list[tuple[str, str]]:
    if not (found := leader.rival_of(state, record)):
        return []
    (rival, gain), sign = found, 1 if state.contract_of(record.trial).primary.direction == "max" else -1
    return [(f"Against {names.shown(state, rival.id)}, which led before", figure(sign * gain.mean, True, 3))]


def _caveats(state: State, result: Result) -> list[str]:
    notes = results.view_notes(result)
    if result.metric_source == "evaluator":
        notes.append("Scored by the protected evaluator.")
    elif result.metric_source and result.kind != "measurement":
        notes.append(f"Reported by the run itself ({result.metric_source}), with no evaluator.")
    if result.comparison and result.comparison.examples:
        notes.append(f"The interval includes the luck of {result.comparison.examples:,} test examples.")
    elif result.on_this_split:
        notes.append("On this split: the test set is fixed, and its luck is not in the interval.")
    elif result.comparison and result.comparison.interval and result.contract.split == "seeded":
        notes.append(results.SEEDED_SPLITS)
    if result.criterion_met is None and result.success_criterion:
        notes.append("Its success criterion is in words, which the runtime has not checked.")
    if result.imported_from:
        notes.append(f"Attached from quest {result.imported_from}.")
    if result.baseline_waived:
        notes.append(f"The baseline was waived: {result.baseline_waived}")
    if len(state.contracts) > 1 and result.contract_version:
        notes.append(f"Measured under version {result.contract_version} of {len(state.contracts)} of the contract.")
    return notes


def evaluation_card(store: Store, ref: CardRef) -> Card:
    state = store.state
    record = state.trial(ref.id)
    result = result_of(state, record)
    blocks = [*findings(state, record), *hints(store, record)]
    if record.active:
        jobs = [id for id in state.active_jobs if state.jobs[id].created.trial == record.id]
        waits = record.trial.against and not state.trials[record.trial.against].judgement
        progress = f"Waiting for {record.trial.against}." if waits else f"Runs done: {len(record.receipts)}."
        blocks += [Text(text=progress, style="muted"), *overview_bars(store, jobs)]
        blocks.append(Actions(actions=[Action(label="Stop", verb="kill", target=record.id)]))
    blocks += buttons.for_result(state, record)
    if slices := _slices_of(state, record):
        blocks.append(Section(key="analysis", title="Analysis", open=True, blocks=[results_table(state, slices)]))
    plan = {"Hypothesis": result.hypothesis, "Success criterion": result.success_criterion}
    plan["Parent"] = result.parent and names.shown(state, result.parent)
    plan |= {"Question": result.slice.question if result.slice else None, "Commit": result.commit[:10]}
    method: list[Block] = [Facts(items=[(name, text) for name, text in plan.items() if text])]
    blocks.append(Section(key="method", title="Method", blocks=[*method, Code(text=result.command, language="shell")]))
    if record.trial.base and (diff := _diff(store.folder, record.id, record.trial.commit, record.active)):
        blocks.append(Section(key="diff", title="Diff", blocks=[Code(text=diff, language="diff")]))
    if result.receipts:
        files = [Cell(text=name, file=f"{place_of(record)}/{name}") for name in ("RUN.md", "RESULT.json")]
        table = Table(
            columns=["Run", "Seed", "Code", "Time", "Result"], rows=[_receipt_row(r) for r in result.receipts]
        )
        blocks.append(
            Section(
                key="receipts",
                title=f"Receipts ({len(result.receipts)})",
                blocks=[table, Table(columns=[], rows=[files])],
            )
        )
    return Card(
        ref=ref,
        title=names.shown(state, record.id),
        subtitle=record.trial.kind,
        badge=badge_of(record),
        blocks=blocks,
        milestone="running" if record.active else str(max(r.changed_seq for r in (record, *slices))),
        finished=not record.active,
    )


def _slices_of(state: State, record: TrialRecord) -> list[TrialRecord]:
    """The finished slices that analyse this result."""
    ids = (c.trial_id(part) for c in state.campaigns.values() if c.parent == record.id for part in c.slices)
    return [state.trials[id] for id in ids if id in state.trials and not state.trials[id].active]


def _receipt_row(receipt: Receipt) -> list[Cell]:
    outcome = receipt.problem or ", ".join(f"{name} {figure(value)}" for name, value in receipt.metrics.items())
    texts = (str(receipt.run.seed), receipt.run.side, f"{receipt.seconds:.1f} s", shorten(outcome, 160))
    return [Cell(text=receipt.run.phase, file=f"{receipt.folder}/log.txt"), *(Cell(text=text) for text in texts)]


@lru_cache(maxsize=256)
def _diff(quest: QuestFolder, id: str, commit: str, is_active: bool) -> str:
    """Of the code alone, since a card is saved in a notebook. A trial's end tells which files were outputs."""
    diff = changes.diff(Store(quest.root), id, code_only=True)[1]
    return diff if len(diff) <= DIFF_LIMIT else f"{diff[:DIFF_LIMIT]}\n[`ds diff` shows the rest]"


def summary_cells(state: State, record: TrialRecord, result: Result) -> dict[str, Cell]:
    """A trial's row in a table, by column."""
    made = recommendation.standing(state)
    main, metric = result.comparison, result.headline
    value = result.metrics.get(metric)
    estimate = next((each for each in result.estimates if each.name == metric), None)
    shown = wording.estimate_text(estimate) if estimate else "" if value is None else figure(value)
    name = names.shown(state, record.id)
    name += f" (contract v{result.contract_version})" if len(state.contracts) > 1 and record.trial.contract else ""
    name += " (recommended)" if made and made.trial == record.id else ""
    name += " (leader)" if result.leader and main else ""
    difference = results.difference_text(main) if main else ""
    if main and result.against and (result.kind == "slice" or record.against_kind != "baseline"):
        difference += f" vs {names.shown(state, result.against)}"
    takeaway = result.evaluation_summary.takeaway if result.evaluation_summary else result.reason
    claim = knowledge.tested_by(state, record) if record.measured else None
    return {
        "Trial": Cell(text=name, file=None if record.active else f"{place_of(record)}/RUN.md"),
        "Verdict": tag_badge(claim.tag) if claim else badge_of(record),
        "Result": Cell(text=f"{metric} {shown}" if shown else "", number=value),
        "Difference": Cell(text=difference, number=main.difference if main else None),
        "Takeaway": Cell(text=f"The claim tested: {shorten(claim.text, 260)}" if claim else takeaway),
    }


def results_table(state: State, records: list[TrialRecord], *, words: bool = True) -> Table:
    first = leader.leader(state)
    compares = not all(record.trial.question for record in records)
    keys = ["Trial", "Verdict", "Result", *(["Difference"] if compares else []), *(["Takeaway"] if words else [])]
    rows = (summary_cells(state, record, result_of(state, record, first)) for record in records)
    columns = keys if compares else ["Measurement", "Status", *keys[2:]]
    return Table(columns=columns, rows=[[row[key] for key in keys] for row in rows])


def best_so_far(state: State) -> list[Block]:
    done = sorted((record for record in results.ranked(state) if record.judgement), key=lambda record: record.at)
    if not (done and state.contract and state.baseline and state.baseline.measured and state.baseline.judgement):
        return []
    metric = state.contract.primary
    baseline = best = state.baseline.judgement.metrics[metric.name]
    tries = []
    first = leader.leader(state)
    on_the_way = {step.id for step in leader.path_to(state, first)} if first else set()
    for record in done:
        gain = results.gain(state, record)
        value = None if gain is None else baseline + (gain if metric.direction == "max" else -gain)
        best = value if value is not None and record.id in on_the_way else best
        tries.append((value, badge_of(record).tone or "neutral", best))
    return [Pictures(pictures=[charts.best_so_far(metric.name, baseline, tries)])]
