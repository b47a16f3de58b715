"""The six-field evaluation summary: the runtime's plain version, and what an author may make of it."""

import re
from dataclasses import asdict, dataclass

from pydantic import ValidationError

from ds_jupyter.core.records import Author
from ds_jupyter.errors import DsError, explain_invalid
from ds_jupyter.experiments import leader, numerals
from ds_jupyter.experiments.events import Summarized
from ds_jupyter.experiments.measurements import wording as measured
from ds_jupyter.experiments.records import (
    ClaimUpdate,
    Comparability,
    EvaluationSummary,
    FailureMode,
    Judgement,
    Relation,
    Slice,
    Trial,
)
from ds_jupyter.experiments.state import State, Store, TrialRecord

TAKEAWAY_LIMIT = 280
_LEVELS: list[Comparability] = ["low", "medium", "high"]
_TAKEAWAYS = {
    "better": "The change beats {other} on {metric}",
    "promising": "The change looks ahead of {other} on {metric}, but that is not confirmed",
    "inconclusive": "The runs do not separate the change from {other} on {metric}",
    "worse": "The change is worse than {other} on {metric}",
    "not_comparable": "The change cannot be compared with {other}",
    "failed": "The runs failed, so nothing is known yet about the change",
}


_ABLATIONS = {
    "worse": "This step matters: the result is worse without it",
    "better": "This step did harm, and is taken out",
    "failed": "The code does not run without this step, so its own verdict stands",
}


def slice_of(state: State, id: str) -> Slice | None:
    return next((s for c in state.campaigns.values() for s in c.slices if c.trial_id(s) == id), None)


def reference_name(record: TrialRecord) -> str:
    if record.trial.kind == "comparison":
        return "the other result"
    names = {None: "the baseline", "baseline": "the baseline", "comparator": "its comparator"}
    return names.get(record.against_kind, "its parent")


def allowed_claims(judgement: Judgement, part: Slice | None) -> list[ClaimUpdate]:
    """The first is the runtime's own reading. A slice supports its claim by doing what was predicted."""
    verdict = judgement.verdict
    if verdict in ("failed", "not_comparable"):
        return ["neutral"]
    if verdict is None:
        # A measurement has no verdict that a reading of it could contradict.
        return ["neutral", "strengthens", "narrows", "weakens"]
    if verdict == (part.expect if part else "better"):
        if part or (judgement.criterion_met and not judgement.regressions):
            return ["strengthens", "narrows", "neutral"]
        return ["narrows", "neutral", "strengthens" if judgement.criterion_met else "weakens"]
    if verdict in ("better", "worse"):
        return ["weakens", "narrows", "neutral"]
    return ["neutral", "narrows"] if verdict == "promising" and not part else ["neutral", "narrows", "weakens"]


def plain_summary(state: State, trial: Trial, judgement: Judgement) -> EvaluationSummary | None:
    verdict = judgement.verdict
    if trial.question:
        return measured.summary(judgement, list(state.trials[trial.id].receipts.values()))
    if verdict is None:
        return None
    part, contract = slice_of(state, trial.id), state.contract_of(trial)
    takeaway = _TAKEAWAYS[verdict].format(other=reference_name(state.trials[trial.id]), metric=contract.primary.name)
    if verdict == "better":
        takeaway += " on this split" if judgement.on_this_split else ""
        takeaway += f", but is worse on {', '.join(judgement.regressions)}" if judgement.regressions else ""
    elif verdict == "not_comparable" and not trial.against and judgement.metrics:
        takeaway = "The change was measured, with nothing to compare it with"
    routes = {"better": "continue", "promising": "continue"}
    rival = leader.rival_of(state, state.trials[trial.id].model_copy(update={"judgement": judgement}))
    if rival and rival[1].high < 0:
        takeaway, routes = f"{takeaway}; an earlier result is better still", {}
    elif rival and rival[1].low <= 0:
        takeaway += "; it is not shown to beat the best earlier result" + ", though it is ahead" * (rival[1].mean > 0)
    relation: Relation = "mixed"
    comparability: Comparability = "high"
    if verdict in ("failed", "not_comparable"):
        relation, comparability = "not_comparable", "low"
    elif verdict == "worse" or (verdict == "better" and not judgement.regressions):
        relation = verdict
    relation = judgement.relation or relation
    if judgement.comparison and relation != "not_comparable":
        noise_unknown = judgement.comparison.interval is None and not contract.deterministic
        is_short = trial.rule == "two_stage" and len(trial.seeds) < len(contract.seeds)
        comparability = "medium" if noise_unknown or is_short else "high"
    if trial.same_as:
        takeaway = "It is the same as an earlier result"
    elif trial.removes:
        takeaway = _ABLATIONS.get(verdict, "The runs do not show whether this step matters")
    elif trial.kind == "confirmation" and verdict == "better":
        how = "Run again," if contract.deterministic else "On unused seeds"
        takeaway = f"{how} the result beats the baseline on {contract.primary.name}"
    return EvaluationSummary(
        takeaway=f"{takeaway}.",
        claim_update=allowed_claims(judgement, part)[0],
        baseline_relation=relation,
        comparability=comparability,
        failure_mode=judgement.failure_mode,
        next_action="continue" if part and verdict != "failed" else routes.get(verdict, "revise_idea"),
    )


def objection(state: State, trial: Trial, judgement: Judgement, summary: EvaluationSummary) -> str | None:
    """Why the summary cannot stand beside this judgement, if it cannot."""
    plain = plain_summary(state, trial, judgement)
    if plain is None:
        return "only an experiment or a slice has an evaluation summary"
    claims = allowed_claims(judgement, slice_of(state, trial.id))
    because = f"the verdict is {judgement.verdict} ({judgement.reason})" if judgement.verdict else "it compares nothing"
    if summary.claim_update not in claims:
        return f"claim_update cannot be {summary.claim_update}, because {because}. It can be {' or '.join(claims)}"
    if summary.baseline_relation != plain.baseline_relation:
        return f"baseline_relation is {plain.baseline_relation}, because {because}"
    if _LEVELS.index(summary.comparability) > _LEVELS.index(plain.comparability):
        return f"comparability can be lowered from {plain.comparability}, but not raised"
    if judgement.verdict == "failed" and summary.failure_mode == "none":
        return f"failure_mode cannot be none, because {because}"
    if summary.claim_update == "strengthens" and summary.failure_mode != "none":
        return "a result that strengthens its claim has failure_mode none"
    return None


@dataclass(frozen=True)
class Wording:
    """The fields that an author may set. None leaves one as it is."""

    takeaway: str | None = None
    claim_update: ClaimUpdate | None = None
    comparability: Comparability | None = None
    failure_mode: FailureMode | None = None
    next_action: str | None = None


def refine(store: Store, id: str, wording: Wording, author: Author) -> None:
    with store.edit() as state:
        record = state.trial(id)
        if record.active or not record.judgement:
            raise DsError(f"{id} is still running. Wait for its verdict first.")
        if not record.summary:
            raise DsError(
                f"{id} is a {record.trial.kind}, and only experiments, slices and measurements have a summary."
            )
        changes = {name: value.strip() for name, value in asdict(wording).items() if value is not None}
        try:
            summary = EvaluationSummary.model_validate(record.summary.model_dump() | changes)
        except ValidationError as error:
            raise DsError(f"The summary was refused: {explain_invalid(error)}.") from error
        if problem := objection(state, record.trial, record.judgement, summary) or _wording(state, summary):
            raise DsError(f"The summary was refused: {problem}.")
        store.append(Summarized(trial=id, summary=summary, author=author))


def _wording(state: State, summary: EvaluationSummary) -> str | None:
    if not 0 < len(summary.takeaway) <= TAKEAWAY_LIMIT or "\n" in summary.takeaway:
        return f"the takeaway must be one sentence of at most {TAKEAWAY_LIMIT} characters"
    if not re.fullmatch(r"[a-z_]{1,40}", summary.next_action):
        return "next_action must be one route, such as continue, revise_idea, analysis_campaign, write or stop"
    if invented := numerals.unaccounted(state, summary.takeaway):
        return f"no run measured {', '.join(invented)}. Leave figures out: the card shows them beside the takeaway"
    return None
