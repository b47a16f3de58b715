"""The standard workflow: the agent picks its own route through the stages, and no stage is closed."""

from types import MappingProxyType

from ds_jupyter.agent.state.quest import State, Store
from ds_jupyter.agent.workflows.policy import Goal, Workflow
from ds_jupyter.claims.records import Assertion, ClaimKind, EvidencePolicy
from ds_jupyter.experiments.events import CampaignCreated, ContractSet, Judged, TrialStarted
from ds_jupyter.journal.events import Event, Halted

_SEARCH = ("idea", "experiment", "optimise")


class Standard(Workflow):
    first_stage = "intake"
    evidence_policy = EvidencePolicy()
    verifiable_by_sources = ("fact", "hypothesis")
    withheld_tools = ("phases",)
    guide_folder = ""
    follows_writing = True
    director_moves = MappingProxyType({"replan": "decision", "finish": "finalize"})

    def follow(self, state: State, event: Event) -> None:
        match event:
            case ContractSet():
                state.enter("baseline" if event.waiver is None else "idea")
            case Judged() if state.baseline and event.trial == state.baseline.id and state.gate_open:
                if state.stage in ("intake", "scout", "baseline"):
                    state.enter("idea")
                elif "idea" not in state.stages:
                    state.stages.append("idea")
            case Judged() if state.mode == "autonomous" and not state.contract and state.stage in ("intake", "scout"):
                if state.trials[event.trial].measured:
                    state.enter("analysis")
            case TrialStarted(trial=trial) if trial.kind == "experiment" and state.stage != "optimise":
                state.enter("experiment")
            case CampaignCreated():
                state.enter("analysis")
            case Halted(halt="completed"):
                state.enter("finalize")

    def stage_guides(self, state: State) -> list[str]:
        stage, is_alone = state.stage, state.mode == "autonomous"
        names = ["routes"] if is_alone and not state.contract else []
        # Most Copilot requests need no baseline, and its own guide has the little that the others need.
        if is_alone and not state.gate_open and (stage == "baseline" or stage in _SEARCH):
            given = state.baseline if state.baseline and state.baseline.trial.author == "user" else None
            names += ["given_baseline", "idea", "experiment"] if given and given.active else ["baseline"]
        if not state.contract and (stage == "analysis" or (stage == "write" and state.measurement_contracts)):
            # The answer may be at hand already, so the guide to the report comes with this one.
            names += ["findings", "write"]
        elif stage not in ("intake", "baseline"):
            names.append(stage)
        # An idea is submitted and run in one reply, so the two guides come together.
        names += ["idea", "experiment"] if stage in _SEARCH else []
        names += ["writing/comparisons"] if stage == "write" and state.judged else []
        names += ["writing/paper"] if state.brief.paper and "write" in names else []
        return list(dict.fromkeys(names))

    def goals(self, state: State) -> list[Goal]:
        return []

    def check_new_claim(self, state: State, kind: ClaimKind) -> None:
        """Any stage will do."""

    def check_test(self, store: Store, assertion: Assertion) -> None:
        """Any stage will do."""

    def unfinished(self, store: Store, *, by_user: bool) -> list[str]:
        from ds_jupyter.reports import report

        state = store.state
        # The user may do without the paper that they asked for, and with no result there is none to write.
        if not state.brief.paper or by_user or not _has_findings(state):
            return []
        if "write" not in state.stages:
            return ["a paper is wanted, so call preview_report, which brings its guide"]
        return report.unfinished(store)

    def ends_with_report(self, state: State) -> bool:
        return "write" in state.stages


def _has_findings(state: State) -> bool:
    return any(record.measured and record.trial.kind != "baseline" for record in state.trials.values())
