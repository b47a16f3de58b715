"""Tools for the knowledge base, and for review. None of them takes a tag."""

from typing import Annotated

from ds_jupyter.agent.oversight import assessment, critic
from ds_jupyter.agent.state.events import ToolReturned
from ds_jupyter.agent.state.quest import State
from ds_jupyter.agent.tools import bounds, confirmation, evidence
from ds_jupyter.agent.tools.context import Context
from ds_jupyter.agent.tools.tool import about, tool
from ds_jupyter.agent.workflows.registry import workflow_of
from ds_jupyter.claims import artifacts, asserting, claim_tests, descriptions
from ds_jupyter.claims import knowledge as base
from ds_jupyter.claims.events import ClaimDoubted
from ds_jupyter.claims.records import Assertion, ClaimKind, Condition, Quotation
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import names
from ds_jupyter.experiments.baselines import DEFAULT_SEEDS, MAX_SEEDS
from ds_jupyter.jobs.launch import shell_line
from ds_jupyter.literature import independence
from ds_jupyter.reports import audit, ledger
from ds_jupyter.workspace.state import MAIN


def _standing(state: State, id: str) -> str:
    claim = base.claim_of(state, id)
    return f"{id} is {claim.tag}. {claim.basis} {claim.review}".strip()


@tool()
def record_claim(
    context: Context,
    kind: ClaimKind,
    claim: Annotated[str, about("One sentence that stands alone", min_length=1, max_length=1000)],
    reasoning: Annotated[str, about("", max_length=2000)] = "",
    quotations: Annotated[list[Quotation] | None, about("Word for word, from stored sources", max_length=12)] = None,
    conditions: Annotated[list[Condition] | None, about("For run_test: every run must meet all", max_length=12)] = None,
    rests_on: Annotated[
        list[str] | None, about("Ids of claims; for a synthesis, also of results", max_length=30)
    ] = None,
    repairs: Annotated[str | None, about("The claim that this one replaces after its test")] = None,
    answers: Annotated[str | None, about("The id of an open question")] = None,
    id: Annotated[str | None, about("To rewrite an untested claim, whole. Its passes lapse")] = None,
) -> str:
    """Put a claim or an open question into the knowledge base. The runtime tags it."""
    store = context.store
    if id is None:
        workflow_of(store.state).check_new_claim(store.state, kind)
    # A prediction may name any figure. What is stated as so must have it from a run or a quotation.
    is_stated = kind in ("fact", "synthesis") and not conditions
    if is_stated and (invented := ledger.unsourced(store, claim, [each.quote for each in quotations or ()])):
        raise DsError(f"Nothing was recorded: neither a run nor a quotation gives {', '.join(invented)}.")
    if cited := audit.typed_into(ledger.Ledger(store, store.state), claim):
        raise DsError(
            f"Nothing was recorded: {cited[0].partition('. Store')[0]}. Quote a stored source, or leave it out."
        )
    assertion = Assertion(
        id=id or "",
        kind=kind,
        claim=claim,
        reason=reasoning,
        quotations=quotations or [],
        conditions=conditions or [],
        rests_on=[names.find(store.state, each) for each in rests_on or ()],
        repairs=repairs,
        answers=answers,
        author="user" if context.direct else "agent",
    )
    recorded = asserting.record(store, assertion)
    return f"{recorded} is an open question." if kind == "question" else _standing(store.state, recorded)


@tool(repeatable=True)
def verify_claim(
    context: Context, id: Annotated[str, about("A claim with quotations, or an idea that is better")]
) -> str:
    """Have the critic check a claim's quotations, which need three independent sources, or a winning idea's code."""
    store, state = context.store, context.store.state
    claim = base.claim_of(state, id := names.find(state, id))
    if id in state.ideas:
        if not base.has_won(state, id):
            raise DsError(f"{_standing(state, id)} Only an idea that met its criterion can be verified.")
        critic.require_pass(context, artifacts.idea_script(store, id))
        return _standing(store.state, id)
    record = state.knowledge.claims.get(id)
    if not record or claim.results or record.assertion.kind not in workflow_of(state).verifiable_by_sources:
        raise DsError(f"{_standing(state, id)} Quotations cannot change that.")
    assertion = record.assertion
    if base.sources_of(assertion.quotations, "contradicts"):
        raise DsError(f"{_standing(state, id)} Only a run can settle that, and it stays an open question.")
    groups = independence.groups(store, base.sources_of(assertion.quotations))
    if len(groups) < base.MIN_INDEPENDENT_SOURCES:
        store.append(ClaimDoubted(id=id))
        same = "".join(f" {' and '.join(group)} count once." for group in groups if len(group) > 1)
        return f"{_standing(store.state, id)} It has {len(groups)}.{same} Record it again with its `id` to add more."
    critic.require_pass(context, artifacts.quotations(store, assertion))
    return _standing(store.state, id)


@tool(repeatable=True)
def run_test(
    context: Context,
    id: Annotated[str, about("A claim with conditions")],
    command: Annotated[str, about("Run in a frozen copy of workspace `main`, once per $DS_SEED")],
    seeds: Annotated[int, about("1 only if nothing in it is random", ge=1, le=MAX_SEEDS)] = DEFAULT_SEEDS,
) -> str:
    """Have the critic read a claim's script and, if it passes, run it. It prints the metrics of the conditions as
    `__DS_METRIC__ {"name": value}`. The claim is then frozen, and the runtime compares."""
    store = context.store
    assertion = claim_tests.testable(store.state, id)
    workflow_of(store.state).check_test(store, assertion)
    bounds.workspace_name(store, MAIN)
    drawn = claim_tests.seeds_for(store.state, assertion, shell_line(command), seeds)
    origin = evidence.leave_to_measure(context, f"# the test of {id}, on {len(drawn)} seed(s)", command)
    drafted = claim_tests.draft(store, assertion, shell_line(command), drawn, origin)
    critic.require_pass(context, artifacts.test_script(store, assertion, drafted.trial))
    claim_tests.start(store, drafted, assertion)
    more = f", on {len(drawn)} seeds, with those of like tests that missed" if len(drawn) > seeds else ""
    return f"The script has its pass, and {drafted.trial.id} has started{more}. Start other work, or call `wait`."


@tool(repeatable=True)
def knowledge(
    context: Context, id: Annotated[str | None, about("One claim, with its quotations and results")] = None
) -> str:
    """The scope, every claim with its tag, and the open questions."""
    state = context.store.state
    if id:
        return descriptions.claim_text(base.claim_of(state, names.find(state, id)))
    return (
        "\n".join([descriptions.overview(state, 200), *(_standing(state, idea) for idea in state.ideas)]).strip()
        or "Empty."
    )


@tool(repeatable=True)
def assess_report(
    context: Context, paper: Annotated[bool, about("The paper's draft, not the report")] = False
) -> str | ToolReturned:
    """Have a reviewer with a fresh context check the report against the evidence. Any held-out data is opened first."""
    if checked := confirmation.before_review(context):
        return checked
    given, is_reused = assessment.assess_report(context.store, "user" if context.direct else "agent", paper=paper)
    return f"{'Nothing has changed since it was assessed. ' * is_reused}{given.text}"
