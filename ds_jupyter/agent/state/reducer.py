"""The whole state of a quest, with the agent's reducer on top of those of the other features."""

from ds_jupyter.agent import reserve
from ds_jupyter.agent.state import client, conversation, naming, stalls, steering
from ds_jupyter.agent.state.events import Decided, MailQueued, Parked, ToolReturned
from ds_jupyter.agent.state.parts import Decision
from ds_jupyter.agent.state.quest import State
from ds_jupyter.agent.state.thread import message_of
from ds_jupyter.agent.workflows.registry import workflow_of
from ds_jupyter.claims.events import Assessed
from ds_jupyter.experiments.events import ContractSet, IdeaSubmitted, Judged, RunRecorded, TrialStarted
from ds_jupyter.jobs.events import JobCreated, JobEnded
from ds_jupyter.journal.chain import Entry
from ds_jupyter.journal.events import Created, Resumed

RECENT_MESSAGES = 30


class QuestState(State):
    def apply(self, entry: Entry) -> None:
        # These go by the other features' state as it was before the event.
        if steering.clock_runs(self):
            self.usage.seconds += max(entry.at - self.at, 0)
        naming.apply(self, entry)
        steering.apply_steering(self, entry)
        steering.apply_mail(self, entry)
        stalls.apply(self, entry)
        (client if isinstance(entry.event, client.EVENTS) else conversation).apply(self, entry)
        super().apply(entry)
        if isinstance(entry.event, MailQueued | Resumed | JobCreated | TrialStarted):
            self.archived = False
        _follow_work(self, entry)
        _follow_workflow(self, entry)
        _route(self, entry)
        if message := message_of(entry):
            self.recent = [*self.recent[1 - RECENT_MESSAGES :], message]


def _follow_work(state: State, entry: Entry) -> None:
    match event := entry.event:
        case JobEnded() if (job := state.jobs[event.id].created).author == "agent" and not job.trial:
            state.talk.news.append(event.id)
        case ContractSet(contract=contract) if not state.usage.model_calls and contract.author == "user":
            state.unseen_contracts.append(contract.version)
        case IdeaSubmitted(idea=idea) if idea.author == "agent":
            state.workspace = idea.id
        case TrialStarted() if event.trial.id == state.workspace:
            state.workspace = "main"
        case RunRecorded(receipt=receipt):
            is_imported = state.trials[receipt.run.trial].trial.imported_from is not None
            state.usage.runs += not is_imported and receipt.run.phase != "held_out"
        case Judged() if (trial := state.trials[event.trial].trial).author == "agent" and trial.kind != "comparator":
            # A confirmation and its ablations are told together, when the last has ended.
            if trial.kind not in reserve.CONFIRMING or not reserve.confirming_trials(state):
                state.talk.news.append(trial.id)


def _follow_workflow(state: State, entry: Entry) -> None:
    known = state.knowledge
    match event := entry.event:
        case ToolReturned() | Parked():
            known.reviewing = None
        case Assessed(assessment=assessment) if assessment.asked_by != "agent":
            state.talk.directions.append(assessment.text)
        case Decided():
            known.note(entry.at, f"Entered {event.stage}: {event.reason}")
            if (event.by, state.stage, event.stage) == ("agent", "retrieve", "triangulate"):
                known.shortfall = event.reason
            elif (event.by, state.stage, event.stage) == ("agent", "analyze", "synthesize"):
                known.analysis = event.reason


def _route(state: State, entry: Entry) -> None:
    """The stage follows the agent's decisions, and also what is plainly being done."""
    workflow = workflow_of(state)
    match event := entry.event:
        case Created():
            state.evidence_policy, state.stages = workflow.evidence_policy, []
            state.enter(workflow.first_stage)
        case Decided():
            state.decisions.append(Decision(seq=entry.seq, at=entry.at, decided=event))
            state.plan = event.plan or state.plan
            state.enter(event.stage)
        case _:
            workflow.follow(state, event)
