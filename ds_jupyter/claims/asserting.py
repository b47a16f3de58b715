"""Record a claim, after every check that code can make of it."""

from ds_jupyter.claims import knowledge
from ds_jupyter.claims.events import ClaimRecorded
from ds_jupyter.claims.records import Assertion, Quotation
from ds_jupyter.claims.state import State, Store
from ds_jupyter.core.text import shorten
from ds_jupyter.errors import DsError
from ds_jupyter.literature import texts

# Any source holds a few words, so they would prove nothing.
MIN_QUOTE_BYTES = 20


def record(store: Store, assertion: Assertion) -> str:
    """Record the assertion and return its id. If it already has an id, revise that claim."""
    for quotation in assertion.quotations:
        if problem := quotation_problem(store, quotation):
            raise DsError(f"Nothing was recorded: {problem}")
    with store.edit() as state:
        claims = state.knowledge.claims
        earlier = _revisable(state, assertion) if assertion.id else None
        if earlier:
            # What speaks against a claim cannot be taken away again.
            kept = [each for each in earlier.quotations if each.stance == "contradicts"]
            quotations = list(dict.fromkeys([*kept, *assertion.quotations]))
            assertion = assertion.model_copy(
                update={"quotations": quotations, "repairs": earlier.repairs or assertion.repairs}
            )
        else:
            assertion = assertion.model_copy(update={"id": f"C{len(claims) + 1}"})
        _check_is_new(state, assertion)
        if problem := _objection(state, assertion):
            raise DsError(f"Nothing was recorded: {problem}.")
        if assertion != earlier:
            store.append(ClaimRecorded(assertion=assertion))
    return assertion.id


def quotation_problem(store: Store, quotation: Quotation) -> str | None:
    source = store.state.library.sources.get(quotation.of)
    if source is None:
        return f"{quotation.of} is not a stored source. Fetch it with `sources` first."
    if len(quotation.quote.strip().encode()) < MIN_QUOTE_BYTES:
        return f"“{quotation.quote}” is too short to show anything. Quote the whole statement."
    text = texts.text_of(store, source)
    if texts.find_quote(text, quotation.quote) is None:
        near = texts.nearest(text, quotation.quote)
        return f"“{shorten(quotation.quote, 120)}” does not occur in {source.id}." + (
            f" The nearest passage: “{near}”" if near else ""
        )
    return None


def _revisable(state: State, assertion: Assertion) -> Assertion:
    record = state.knowledge.claims.get(assertion.id)
    if record is None:
        raise DsError(f"There is no claim {assertion.id} to revise. Leave `id` out to record a new one.")
    if record.tests:
        raise DsError(
            f"{assertion.id} was frozen when its test started. "
            f"Record a new claim with repairs={assertion.id!r}, which needs runs of its own."
        )
    if record.assertion.kind != assertion.kind:
        raise DsError(f"{assertion.id} is a {record.assertion.kind}, and stays one. Record a new claim.")
    return record.assertion


def repaired_by(state: State, assertion: Assertion) -> set[str]:
    """The claim that it repairs, the one that that repairs, and so on."""
    claims, repaired, next_id = state.knowledge.claims, set(), assertion.repairs
    while next_id in claims and next_id not in repaired:
        repaired.add(next_id)
        next_id = claims[next_id].assertion.repairs
    return repaired


def _check_is_new(state: State, assertion: Assertion) -> None:
    """Refuse a duplicate, which would get a second try at the same test or the same critic."""
    claims, repaired = state.knowledge.claims, repaired_by(state, assertion)
    for id, record in ((id, record) for id, record in claims.items() if id != assertion.id):
        if record.assertion.claim.casefold().split() == assertion.claim.casefold().split():
            raise DsError(f"{id} already says that. See `knowledge`.")
        if record.tests and record.assertion.conditions == assertion.conditions and id not in repaired:
            raise DsError(
                f"{id} already had a test by just that criterion. If this narrows it, name it in `repairs`. "
                "If it is about something else, give its metrics names of their own."
            )


def _objection(state: State, assertion: Assertion) -> str | None:
    if any((c.value is None) == (c.other_metric is None) or c.other_metric == c.metric for c in assertion.conditions):
        return "each condition compares its metric with either a `value` or an `other_metric`"
    if assertion.kind in ("synthesis", "question") and (
        assertion.conditions or assertion.quotations or assertion.answers
    ):
        return f"a {assertion.kind} has no conditions or quotations of its own, and answers no question"
    if assertion.kind == "fact" and not assertion.quotations and not assertion.conditions:
        return "a fact needs a quotation, or conditions that a run can test. Otherwise it is a hypothesis"
    if assertion.kind == "synthesis" and not assertion.rests_on:
        return "a synthesis says in `rests_on` which claims or measured results it is inferred from"
    if assertion.id in (*assertion.rests_on, assertion.repairs):
        return "a claim cannot rest on itself, or repair itself"
    if assertion.repairs:
        knowledge.claim_of(state, assertion.repairs)
    asked = state.knowledge.claims.get(assertion.answers or "")
    if assertion.answers and not (asked and asked.assertion.kind == "question"):
        return f"{assertion.answers} is not a question"
    return unsound_premises(state, assertion)


def unsound_premises(state: State, assertion: Assertion) -> str | None:
    is_gated = assertion.kind == "hypothesis" and state.evidence_policy.hypotheses_need_verified_premises
    if is_gated and not (assertion.conditions and assertion.rests_on):
        return "a hypothesis needs `conditions` that a run could miss, and VERIFIED claims in `rests_on`"
    for id in assertion.rests_on:
        trial = state.trials.get(id)
        # What a run measured stands, whatever became of the claim that it tested.
        if trial and trial.measured and not is_gated:
            continue
        if trial and id not in state.ideas:
            return f"{id} is not a claim, or has no sound result. Name VERIFIED claims"
        premise = knowledge.claim_of(state, id)
        if not premise.is_evidence:
            run = (
                f". To build on what its run measured, name {premise.results[-1]}"
                if premise.verbatim and not is_gated
                else ""
            )
            return f"{id} is {premise.tag}, which is never evidence{run}"
        if is_gated and premise.tag != "VERIFIED":
            return f"a hypothesis rests on VERIFIED claims only, and {id} is a {premise.tag}"
    return None
