"""Tools for baselines, ideas and analysis. None of them takes a measured number."""

from typing import Annotated

from ds_jupyter.agent.context import news
from ds_jupyter.agent.context import scoreboard as board
from ds_jupyter.agent.state.quest import State
from ds_jupyter.agent.state.stalls import EDITS
from ds_jupyter.agent.tools import bounds
from ds_jupyter.agent.tools.context import Context
from ds_jupyter.agent.tools.tool import about, tool
from ds_jupyter.core.text import shorten
from ds_jupyter.errors import DsError, NotFound
from ds_jupyter.experiments import baselines, campaigns, changes, ideas, names, results, settling, summary
from ds_jupyter.experiments.records import ClaimUpdate, Comparability, FailureMode, Metric, Slice, Split
from ds_jupyter.experiments.trials import Origin
from ds_jupyter.jobs.launch import shell_line
from ds_jupyter.reports.state import CampaignBound, heading_key
from ds_jupyter.workspace.state import MAIN

Metrics = Annotated[
    list[Metric], about("The primary one first. pattern: a regex, if the script prints prose", min_length=1)
]
Inputs = Annotated[list[str] | None, about("Files to start with although the command rewrites them")]
_STARTED = "The runtime runs the seeds and judges them. Start other work, or call `wait`."


def leave_to_measure(context: Context, *lines: str | None) -> Origin:
    """A model edits and launches in one reply, and cannot know by then that the edit has failed."""
    state = context.store.state
    since = (failure.call for failure in state.failures if failure.seq > state.talk.reply_seq and not context.direct)
    if any(call.startswith(EDITS) for call in since):
        raise DsError("Not run, because a change of a file failed earlier in this reply. Mend that, then ask again.")
    # An outside agent's calls come one by one, so nothing says which were made together.
    if state.model and state.model.agent and state.talk.failed_edits and not context.direct:
        paths = ", ".join(state.talk.failed_edits)
        raise DsError(f"Not run, because a change of a file failed ({paths}). Once that is mended, ask again.")
    return context.origin("\n".join(filter(None, lines)))


def _check_gate_is_the_agents(state: State, reason: str | None) -> None:
    contract, baseline = state.contract, state.baseline
    if baseline and baseline.active:
        raise DsError(f"{baseline.id} is already running. Call `wait`.")
    if contract and (baseline is None or baseline.measured):
        if contract.author == "user":
            raise DsError("The user set this contract, and only the user can change it. Ask them with `interact`.")
        if baseline and not reason:
            raise DsError(
                f"{baseline.id} is confirmed. To replace it, and make earlier results incomparable, give `reason`."
            )


@tool()
def confirm_baseline(
    context: Context,
    command: Annotated[str, about("Run once per $DS_SEED; writes to $DS_OUTPUT")],
    metrics: Metrics,
    evaluator: Annotated[str | None, about("A command that scores the run's files in $DS_OUTPUT")] = None,
    protect: Annotated[list[str] | None, about("Data and code that ideas may not change")] = None,
    split: Annotated[Split | None, about("Of the test set. Default fixed; seeded if $DS_SEED redraws it")] = None,
    reseed: Annotated[bool, about("Vary hard-coded seeds")] = False,
    test_size: Annotated[int | None, about("Examples in a fixed test set", gt=1)] = None,
    require: Annotated[list[str] | None, about("Bounds on metrics, like latency<=20")] = None,
    check: Annotated[str | None, about("Tests that every idea must pass")] = None,
    timed: Annotated[bool, about("A metric is a time, so runs go one by one")] = False,
    seeds: Annotated[int, about("1 only if runs are very expensive", ge=1)] = baselines.DEFAULT_SEEDS,
    inputs: Inputs = None,
    reason: Annotated[str | None, about("Only to replace a confirmed baseline, which unranks all results")] = None,
) -> str:
    """Fix how results are measured, and run the baseline from workspace `main`. The evaluator, or with none the run,
    prints each metric as `__DS_METRIC__ {"name": value}`; wall_seconds is built in."""
    store = context.store
    _check_gate_is_the_agents(store.state, reason)
    bounds.workspace_name(store, MAIN)
    terms = baselines.Terms(
        metrics,
        shell_line(command),
        seeds,
        split=split,
        evaluator=evaluator,
        protect=protect or (),
        inputs=inputs or (),
        test_size=test_size,
        timed=timed,
        require=require or (),
        check=check,
        reseed=reseed,
    )
    origin = leave_to_measure(context, f"# baseline, on {seeds} seed(s)", command, evaluator, check)
    earlier = ", ".join(record.id for record in results.ranked(store.state))
    id = baselines.confirm(store, terms, origin, reason)
    unranked = (
        f" These belong to the old contract, and must be run again to be ranked or applied by default: {earlier}."
    )
    return f"Started {id}. {_STARTED}{unranked * bool(earlier)}"


@tool()
def waive_baseline(
    context: Context,
    reason: Annotated[str, about("", min_length=1)],
    metrics: Annotated[list[Metric], about("", min_length=1)],
) -> str:
    """Try ideas although no baseline can be run. Every result is then `not_comparable`."""
    store, state = context.store, context.store.state
    if state.baseline and state.baseline.measured:
        raise DsError(f"{state.baseline.id} is confirmed, so there is nothing to waive.")
    _check_gate_is_the_agents(state, reason)
    bounds.workspace_name(store, MAIN)
    baselines.waive(store, baselines.Terms(metrics, None), Origin("agent", state.environment, state.placement), reason)
    return "The baseline is waived, and the reason is recorded."


@tool()
def submit_idea(
    context: Context,
    name: Annotated[str, about("Short, like rbf-svm")],
    hypothesis: Annotated[str, about("What you change, and why it should help", min_length=1)],
    success_criterion: Annotated[str, about("Frozen from now on", min_length=1)],
    min_gain: Annotated[float, about("The least gain over its parent; code checks it", ge=0)] = 0,
    parent: Annotated[str | None, about("To build on or debug; default: the leader")] = None,
    combine: Annotated[list[str] | None, about("Other results whose changes to merge in")] = None,
) -> str:
    """Open a workspace for an idea, as a branch of its parent's code, and make it the current one."""
    proposal = ideas.Proposal(name, hypothesis, success_criterion, min_gain, parent, combine or ())
    idea, conflicts = ideas.submit(context.store, proposal)
    unmerged = f" These did not merge, so bring them in yourself: {', '.join(conflicts)}." if conflicts else ""
    start = f", with the code of {idea.parent}" if idea.parent else ""
    start += f" and the changes of {', '.join(idea.combines)}" if idea.combines else ""
    return f"The current workspace is now {idea.id}{start}. Change it, then call record_main_experiment.{unmerged}"


@tool()
def record_main_experiment(
    context: Context,
    idea: Annotated[str | None, about("Default: the current workspace")] = None,
    command: Annotated[str | None, about("Default: its parent's")] = None,
    seeds: Annotated[int | None, about("Exactly this many; default: as needed", ge=1)] = None,
    inputs: Inputs = None,
) -> str:
    """Commit an idea and have the runtime measure it against its parent. The current workspace is then `main`."""
    store, state = context.store, context.store.state
    name = idea or state.workspace
    if name == MAIN and (waiting := [id for id in state.ideas if id not in state.trials]):
        raise DsError(f"Say which `idea` to run: {', '.join(waiting)}.")
    chosen = ideas.open_idea(state, name)
    line = shell_line(ideas.command_of(state, chosen, command))
    origin = leave_to_measure(context, f"# experiment {chosen.id}, once per seed", line)
    return _started(
        context, ideas.run_submitted(store, chosen.id, ideas.Runs(line, seeds=seeds, inputs=inputs or ()), origin)
    )


@tool(repeatable=True)
def compare(
    context: Context, one: str | None = None, other: Annotated[str | None, about("Default: its parent")] = None
) -> str:
    """Add seeds to settle whether `one` result beats the `other`. With neither, confirm the recommended result:
    against the baseline on unused seeds, then without each of its steps."""
    store, state = context.store, context.store.state
    if one is None and other is None:
        ids = settling.confirm(store, context.origin("# confirm the result: run it, the baseline and its steps again"))
    else:
        record = state.trial(names.find(state, one or "leader"))
        if not (other := other or record.trial.against):
            raise DsError(f"{record.id} has no parent. Give the `other` result.")
        origin = context.origin(f"# compare {record.id} with {other}: run both on more seeds")
        ids = [settling.compare(store, record.id, other, origin)]
    if running := [id for id in ids if id in store.state.active_trials]:
        return f"Started {', '.join(running)}. {_STARTED}"
    return f"Nothing was run, since more seeds would not change this.\n{news.report(store, ids[0])}"


@tool(repeatable=True)
def summarize_result(
    context: Context,
    id: str,
    takeaway: Annotated[str, about("One sentence, outcome first; no ids, paths or figures")],
    claim_update: ClaimUpdate | None = None,
    failure_mode: FailureMode | None = None,
    next_action: Annotated[str | None, about("continue, revise_idea, analysis_campaign, write or stop")] = None,
    comparability: Annotated[Comparability | None, about("Can only be lowered")] = None,
) -> str:
    """Optional: reword the runtime's summary of a result."""
    wording = summary.Wording(takeaway, claim_update, comparability, failure_mode, next_action)
    summary.refine(context.store, names.find(context.store.state, id), wording, "agent")
    return "Recorded."


@tool(repeatable=True)
def scoreboard(context: Context, id: Annotated[str | None, about("One result, with its diff")] = None) -> str:
    """Every result so far, the leader first."""
    store = context.store
    if id is None:
        return board.scoreboard(store.state, store.clock())
    if (record := store.state.trial(names.find(store.state, id))).trial.question:
        return news.report(store, record.id)
    name, diff = changes.diff(store, record.id)
    return f"{news.report(store, name)}\n{shorten(diff, 12_000)}"


@tool()
def create_analysis_campaign(
    context: Context,
    parent: Annotated[str, about("The result to explain")],
    slices: list[Slice],
    outline_item: Annotated[str | None, about("The title of the paper's item that it is evidence for")] = None,
) -> str:
    """Plan robustness checks and finer ablations. Each slice gets a workspace of its name, with the parent's code."""
    title = _item_title(context.store.state, outline_item) if outline_item else None
    campaign = campaigns.create(context.store, parent, slices)
    if title:
        context.store.append(CampaignBound(campaign=campaign.id, title=title))
    names = ", ".join(map(campaign.trial_id, campaign.slices))
    return (
        f"Workspaces, in the order to run them: {names}. "
        "Pass `workspace` to change one, then call record_analysis_slice."
    )


@tool()
def record_analysis_slice(
    context: Context, slice: str, command: Annotated[str | None, about("Default: its parent's")] = None
) -> str:
    """Commit a slice and have the runtime measure it."""
    store, state = context.store, context.store.state
    campaign, part = campaigns.open_slice(state, slice)
    line = shell_line(command or state.trials[campaign.parent].trial.command)
    origin = leave_to_measure(context, f"# slice {part.name}, once per seed", line, part.comparator)
    return _started(context, campaigns.run_slice(store, slice, line, origin))


def _item_title(state: State, given: str) -> str:
    titles = [item.title for item in state.writing.outline.items] if state.writing.outline else []
    if not (found := [title for title in titles if heading_key(title) == heading_key(given)]):
        raise NotFound(f"The paper's outline has no item “{given}”. Its items: {', '.join(titles) or 'none'}.")
    return found[0]


def _started(context: Context, id: str) -> str:
    state = context.store.state
    if tampered := state.trials[id].tampered:
        return f"{id} will not be run, and is not comparable: it changed the protected {', '.join(tampered)}."
    return f"Started {id}. {_STARTED} The current workspace is {state.workspace}."
