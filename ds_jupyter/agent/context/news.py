"""Jobs and trials, put into words for the model."""

from ds_jupyter.agent import reserve
from ds_jupyter.agent.context import measurements
from ds_jupyter.agent.state.quest import State, Store
from ds_jupyter.claims import descriptions, knowledge
from ds_jupyter.core.text import shorten
from ds_jupyter.experiments import leader, planning, reseeding, results
from ds_jupyter.experiments.running.cases import case_of
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.experiments.sweeps.describing import sweep_text
from ds_jupyter.jobs import lifecycle
from ds_jupyter.jobs.logs import excerpt
from ds_jupyter.jobs.status import JobStatus, describe
from ds_jupyter.reports import trial_pages


def report(store: Store, id: str) -> str:
    if record := store.state.trials.get(id):
        return _trial(store, record)
    status, _ = describe(store, id)
    return f"{job_line(status)}\n{excerpt.ending(lifecycle.folder_of(store, id))}"


def headline(store: Store, id: str) -> str:
    return _trial(store, store.state.trials[id]) if id in store.state.trials else job_line(describe(store, id)[0])


def job_line(status: JobStatus) -> str:
    facts = [f"{status.id}: {status.outcome}"]
    if status.seconds is not None:
        facts[0] += f" {'after' if status.ended else 'for'} {status.seconds:.0f} s"
    if (progress := status.progress) and not status.ended:
        facts.append(f"progress {progress.model_dump_json(exclude_none=True, exclude_defaults=True)}")
    if status.silent_seconds is not None:
        fields = ("silent_seconds", "progress_age_seconds", "signal_age_seconds", "watchdog_overdue")
        facts += [f"{name}={getattr(status, name)}" for name in fields if getattr(status, name) is not None]
    if status.comment and status.comment.expected_signal:
        facts.append(f"you expected: {status.comment.expected_signal}")
    return "; ".join([*facts, f"`{shorten(status.command, 120)}`"])


def _advice(reason: str) -> str:
    """A verdict's reason names the user's commands, and the agent has tools in their place."""
    return reason.replace("`ds compare`", "`compare`").replace("`ds held-out`", "The held-out check at the end")


def _is_left_aside(state: State, record: TrialRecord) -> bool:
    first = leader.leader(state)
    if not first or results.is_superseded(state, record) or not leader.is_eligible(state, record):
        return False
    steps = [step.id for step in leader.path_to(state, first)]
    return record.id not in steps and not any(
        record.id in state.ideas[id].combines for id in steps if id in state.ideas
    )


def _confirmation(state: State, record: TrialRecord) -> str:
    """A confirmation together with its ablations."""
    group = (r for r in state.trials.values() if r.trial.kind in reserve.CONFIRMING)
    lines = [results.one_line(state, each) for each in group if each.trial.parent == record.trial.parent]
    return "\n".join([*lines, results.statement(state)])


def _trial(store: Store, record: TrialRecord) -> str:
    state, judgement = store.state, record.judgement
    if record.id in state.sweeps:
        return sweep_text(state, record.id)
    if record.active or not judgement:
        return f"{record.id}: running, with {len(record.receipts)} run(s) done."
    if record.trial.question:
        return measurements.report(store, record)
    if record.measured and (claim := knowledge.tested_by(state, record)):
        return f"{record.id} has ended.\n{descriptions.claim_text(claim)}"
    if record.trial.kind in reserve.CONFIRMING and not record.held_out:
        return _confirmation(state, record)
    result = results.result_of(state, record)
    against = f" against {record.trial.against}" if judgement.comparison else ""
    lines = [
        f"{record.id}: {results.label(record)}{against}. {_advice(judgement.reason)}",
        results.figures_text(record),
    ]
    if judgement.comparison and judgement.comparison.phase == "confirm":
        lines[-1] += " (both sides on the fresh seeds)"
    if result.kind == "experiment" and judgement.verdict in ("better", "promising") and _is_left_aside(state, record):
        lines.append("The leader does not have this change. If the two can go together, `combine` them.")
    if result.contract.check and judgement.comparison:
        lines.append("The check passed.")
    if result.min_gain and judgement.criterion_met:
        lines.append(f"The mean gain meets your min_gain of {result.min_gain:g}.")
    if results.is_superseded(state, record):
        lines.append(f"It belongs to contract v{record.trial.contract}, which has been replaced, so it is not ranked.")
    lines += [results.comparison_text(other) for other in judgement.others]
    if judgement.held_out:
        lines.append(f"Held out: {results.comparison_text(judgement.held_out)}")
    if not judgement.verdict:
        name = result.contract.primary.name
        values = sorted((r.run.seed, r.metrics[name]) for r in result.receipts if r.run.phase == "screen")
        lines.append(f"By seed: {', '.join(results.figure(value) for _, value in values)}")
        lines += [note.text for note in reseeding.notes(state, record, for_agent=True)]
    if seconds := planning.seconds_of(record):
        lines.append(f"A run took about {seconds:.2g} s of wall time, start-up included.")
    lines += results.view_notes(result)
    if record.summary:
        lines.append(f"Evaluation summary: {record.summary.model_dump_json()}")
    if judgement.verdict == "failed" and not record.cancelled and (failure := case_of(store, record).failure):
        job = (failure.scored_in or failure.folder).rpartition("/")[2]
        lines.append(f"Log of {job}:\n{excerpt.ending(lifecycle.folder_of(store, job))}")
    campaign = state.campaigns.get(record.campaign or "")
    slices = [state.trials.get(campaign.trial_id(part)) for part in campaign.slices] if campaign else []
    if campaign and all(s and not s.active and s.changed_seq <= record.changed_seq for s in slices):
        lines.append(f"That completes the campaign.\n{trial_pages.campaign_page(state, campaign)}")
    return "\n".join(filter(None, lines))
