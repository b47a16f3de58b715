"""Write the files that people read about results. They follow from the journal, and `verify` checks them."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from ds_jupyter.core.files import write_if_changed
from ds_jupyter.experiments import leader, results
from ds_jupyter.experiments.measurements import wording
from ds_jupyter.experiments.records import Campaign
from ds_jupyter.experiments.results import Result, result_of
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.journal.store import StoreOf
from ds_jupyter.reports.formats.as_markdown import markdown
from ds_jupyter.reports.model import Block, Code, Document, bullets, heading, paragraphs, section, table
from ds_jupyter.reports.saving import save_pages
from ds_jupyter.reports.state import State, Store

# Raise when a file's layout changes. Older quests then have theirs written anew rather than found altered.
LAYOUT = 3
S = TypeVar("S", bound=State)


def published_seq(store: Store) -> int:
    with suppress(OSError, ValueError, LookupError, TypeError):
        mark = json.loads(store.folder.published.read_bytes())
        return int(mark["seq"]) if mark["version"] == LAYOUT else 0
    return 0


def publish(store: StoreOf[S], pages: Callable[[S], dict[str, str]], *, everything: bool = False) -> None:
    """Write what has changed. A finished result is otherwise left alone, so `verify` can see an edit to it."""
    with store.edit() as state:
        since = 0 if everything else published_seq(store)
        if since == state.seq:
            return
        files = pages(state)
        changed = [record for record in state.trials.values() if record.changed_seq > since]
        for record in changed:
            files |= trial_files(state, record)
        if changed or state.campaigns or state.waivers:
            files |= overview_files(state)
        save_pages(store, files)
        write_if_changed(store.folder.published, json.dumps({"version": LAYOUT, "seq": state.seq}))


def place_of(record: TrialRecord) -> str:
    trial = record.trial
    if trial.kind in ("experiment", "comparison", "confirmation", "ablation", "sweep"):
        return f"experiments/main/{trial.id}"
    if trial.kind == "measurement":
        return f"experiments/measurements/{trial.id}"
    if trial.kind == "test":
        return f"experiments/tests/{trial.id}"
    if trial.kind == "slice":
        return f"experiments/analysis/{trial.id.replace('.', '/', 1)}"
    return f"baselines/{'imported' if trial.imported_from else 'local'}/{trial.id}"


def trial_files(state: State, record: TrialRecord) -> dict[str, str]:
    result, place = result_of(state, record), place_of(record)
    return {
        # Which result leads changes with the others, and this file with its own trial alone.
        f"{place}/RESULT.json": result.model_dump_json(indent=2, exclude={"leader"}) + "\n",
        f"{place}/RUN.md": markdown(
            Document(f"{result.id}: {result.verdict or result.status}", list(_run_blocks(result)))
        ),
    }


def overview_files(state: State) -> dict[str, str]:
    files = {f"experiments/analysis/{c.id}/REPORT.md": campaign_page(state, c) for c in state.campaigns.values()}
    if state.contracts:
        files["artifacts/baselines/inventory.json"] = json.dumps(_inventory(state), indent=2) + "\n"
    return files


def trials_table(state: State, records: Iterable[TrialRecord]) -> Block:
    first = leader.leader(state)

    def row(record: TrialRecord) -> list[str]:
        result = result_of(state, record, first)
        words = result.evaluation_summary.takeaway if result.evaluation_summary else result.reason
        version = f"v{result.contract_version}" if result.contract_version else ""
        return [
            record.id,
            *([version] if state.contracts else []),
            results.label(record),
            results.figures_text(record),
            words,
        ]

    return table(
        ["Trial", *(["Contract"] if state.contracts else []), "Verdict", "Figures", "Takeaway"], map(row, records)
    )


def campaign_page(state: State, campaign: Campaign) -> str:
    return markdown(Document(f"Analysis of {campaign.parent}", [campaign_table(state, campaign)]))


def campaign_table(state: State, campaign: Campaign) -> Block:
    rows = []
    for part in campaign.slices:
        record = state.trials.get(campaign.trial_id(part))
        outcome = [results.label(record), results.figures_text(record)] if record else ["not run", ""]
        claim = record.summary.claim_update if record and record.summary else ""
        rows.append([part.name, part.slice_class, part.question, part.stop_condition, part.expect, *outcome, claim])
    columns = ["Slice", "Class", "Question", "Stop condition", "Predicted", "Verdict", "Figures", "Claim"]
    return table(columns, rows)


def _run_blocks(result: Result) -> Iterator[Block]:
    yield from paragraphs(result.reason)
    if result.evaluation_summary:
        yield heading("Evaluation summary")
        yield table(["Field", "Value"], ([name, str(value)] for name, value in result.evaluation_summary))
    compared = [c for c in (result.comparison, *result.other_comparisons) if c]
    figures = [results.comparison_text(comparison) for comparison in compared]
    figures += [f"{each.name} {wording.estimate_text(each)}" for each in result.estimates]
    figures = figures or [f"{name} {results.figure(value)}" for name, value in result.metrics.items()]
    if result.held_out:
        figures.append(f"Held out ({result.held_out_protection}): {results.comparison_text(result.held_out)}")
    if result.on_this_split:
        figures.append("This holds on this split: the test set was fixed, and its luck is not in the interval")
    yield from section("Figures", bullets(figures))
    facts = {
        "Hypothesis": result.hypothesis,
        "Success criterion": result.success_criterion,
        "Question": result.slice.question if result.slice else result.question,
        "Saved": ", ".join([*result.figures, *result.tables]),
        "Parent": result.parent,
        "Compared with": result.against,
        "Baseline waived": result.baseline_waived,
        "Attached from": result.imported_from,
        "Contract": None if result.kind == "measurement" else f"version {result.contract_version}",
        "Metrics read from": result.metric_source,
        "Variables that differ from its parent's": ", ".join(result.changed_variables),
        "Started without": ", ".join(result.started_without),
        "Commit": result.commit,
    }
    yield from section("Method", bullets(f"{name}: {value}" for name, value in facts.items() if value))
    yield Code(result.command)
    yield heading("Receipts")
    rows = (
        [
            r.run.side,
            r.run.phase,
            str(r.run.seed),
            r.status,
            f"{r.seconds:.1f}",
            r.problem or json.dumps(r.metrics),
            r.folder,
        ]
        for r in result.receipts
    )
    yield table(["Code", "Phase", "Seed", "Status", "Seconds", "Metrics", "Folder"], rows)


def _inventory(state: State) -> dict[str, object]:
    listed = (record for record in state.trials.values() if record.trial.kind in ("baseline", "comparator"))
    fields = {"id", "kind", "status", "verdict", "metrics", "command", "commit", "contract_version", "imported_from"}
    return {
        "version": 1,
        "gate": state.baseline.id if state.baseline else None,
        "waivers": state.waivers,
        "baselines": [result_of(state, record).model_dump(mode="json", include=fields) for record in listed],
    }
