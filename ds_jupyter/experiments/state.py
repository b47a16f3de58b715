"""The experiments' part of a quest's state."""

from collections.abc import Iterator

from ds_jupyter.core.records import Part
from ds_jupyter.errors import NotFound
from ds_jupyter.experiments import scale
from ds_jupyter.experiments.events import (
    CampaignCreated,
    ContractSet,
    HeldOutOpened,
    IdeaSubmitted,
    Judged,
    OutputsCleaned,
    Recommended,
    RunRecorded,
    RunsReread,
    RunsSetAside,
    Summarized,
    TrialCancelled,
    TrialPlanned,
    TrialStarted,
)
from ds_jupyter.experiments.records import (
    Campaign,
    Contract,
    Design,
    EvaluationSummary,
    Idea,
    Judgement,
    Kind,
    Receipt,
    Recommendation,
    Run,
    Trial,
)
from ds_jupyter.experiments.sweeps import state as sweeps
from ds_jupyter.experiments.sweeps.state import SweepRecord
from ds_jupyter.jobs.events import JobCreated
from ds_jupyter.journal.chain import Entry
from ds_jupyter.journal.events import Event
from ds_jupyter.journal.state import latest
from ds_jupyter.journal.store import StoreOf
from ds_jupyter.workspace import state as workspace


def baseline_id(version: int) -> str:
    return f"baseline-v{version}"


class TrialRecord(Part):
    trial: Trial
    at: float
    changed_seq: int = 0
    receipts: dict[str, Receipt] = {}
    under_way: dict[str, Run] = {}
    set_aside: dict[str, Receipt] = {}
    redone: list[RunsSetAside] = []
    cancelled: str | None = None
    keeps_runs: bool = False
    design: Design | None = None
    borrowed: list[str] | None = None
    # As its rule gave it, and with its means put on the quest's one scale.
    judged: Judgement | None = None
    judgement: Judgement | None = None
    # Whether its reference was found to score otherwise now, so that the earlier scale says nothing about it.
    is_off_scale: bool = False
    # Whether it was judged while its reference had no sound result, which that has got since.
    lacked_reference: bool = False
    campaign: str | None = None
    # The kind of trial that it is compared with.
    against_kind: Kind | None = None
    summary: EvaluationSummary | None = None
    then_held_out: bool = False
    held_out: HeldOutOpened | None = None
    active: bool = True

    @property
    def id(self) -> str:
        return self.trial.id

    @property
    def measured(self) -> bool:
        """Whether it has sound numbers of its own, against which others can be compared."""
        is_unsound = self.tampered or self.unfair or self.lacked_reference
        return bool(self.judgement and self.judgement.verdict != "failed" and not is_unsound)

    @property
    def unfair(self) -> str | None:
        """Why its runs could not be made comparable, if they could not."""
        return next((event.reason for event in self.redone if event.final), None)

    @property
    def all_receipts(self) -> dict[str, Receipt]:
        return self.set_aside | self.receipts

    @property
    def tampered(self) -> list[str]:
        return sorted({*self.trial.tampered, *(p for r in self.receipts.values() for p in r.tampered)})


class State(workspace.State):
    contracts: list[Contract] = []
    # The versions that were set before the agent had looked at anything.
    unseen_contracts: list[int] = []
    waivers: dict[int, str] = {}
    ideas: dict[str, Idea] = {}
    campaigns: dict[str, Campaign] = {}
    trials: dict[str, TrialRecord] = {}
    active_trials: list[str] = []
    sweeps: dict[str, SweepRecord] = {}
    # A test of a claim has a contract of its own, and version 0.
    test_contracts: dict[str, Contract] = {}
    # So has a measurement. It names no metric but the running time, and only says where the runs start from.
    measurement_contracts: dict[str, Contract] = {}
    # The latest one made. `recommendation.standing` says whether it still holds.
    recommendation: Recommendation | None = None
    # The files of runs that `clean` has deleted.
    cleaned: set[str] = set()

    def apply(self, entry: Entry) -> None:
        super().apply(entry)
        self._apply_to_plans(entry.event)
        sweeps.apply(self.sweeps, entry.event)
        if record := self._apply_to_trial(entry):
            record.changed_seq = entry.seq

    def _apply_to_plans(self, event: Event) -> None:
        match event:
            case ContractSet(contract=contract):
                place = workspace.Place(environment=contract.environment, subfolder=contract.subfolder)
                self.places += [] if self.contracts else [place]
                self.held_out += [(name, place) for name in contract.held_out_files]
                self.contracts.append(contract)
                if contract.author == "user":
                    self.users_commands += filter(None, (contract.evaluator, contract.held_out, contract.check))
                    self.users_paths += [*contract.protected, *contract.held_out_files]
                if event.waiver is not None:
                    self.waivers[contract.version] = event.waiver
            case IdeaSubmitted(idea=idea):
                self.ideas[idea.id] = idea
                if idea.author == "agent":
                    self._open_workspace(idea.id, idea.parent)
            case OutputsCleaned():
                self.cleaned.update(event.removed)
            case Recommended():
                self.recommendation = event.recommendation
            case CampaignCreated(campaign=campaign):
                self.campaigns[campaign.id] = campaign
                for part in campaign.slices if campaign.author == "agent" else ():
                    self._open_workspace(campaign.trial_id(part), campaign.parent)

    def _open_workspace(self, name: str, parent: str | None) -> None:
        """An idea works where its parent's command starts."""
        source = self.trials[parent].trial if parent else self.contract
        self.workspaces[name] = workspace.WorkspaceRecord(subfolder=source.subfolder if source else "")

    def _apply_to_trial(self, entry: Entry) -> TrialRecord | None:
        """Returns the trial whose result has changed."""
        match event := entry.event:
            case TrialStarted(trial=trial):
                record = self.trials[trial.id] = TrialRecord(trial=trial, at=entry.at)
                record.then_held_out = event.then_held_out
                record.against_kind = self.trials[trial.against].trial.kind if trial.against else None
                owners = (c.id for c in self.campaigns.values() if trial.id in map(c.trial_id, c.slices))
                record.campaign = next(owners, None)
                self.active_trials.append(trial.id)
                if trial.author == "user" and not (trial.workspace or trial.imported_from):
                    self.users_paths += [path for path in trial.input_paths if path not in self.users_paths]
                if event.terms:
                    (self.measurement_contracts if trial.question else self.test_contracts)[trial.id] = event.terms
                if trial.id in self.workspaces:
                    self.workspaces[trial.id].is_frozen = True
            case TrialCancelled():
                self.trials[event.trial].cancelled, self.trials[event.trial].keeps_runs = event.reason, event.keeps_runs
                return None
            case TrialPlanned():
                record = self.trials[event.trial]
                record.trial = record.trial.model_copy(update={"against": event.against})
                record.design, record.against_kind = event.design, self.trials[event.against].trial.kind
                if not record.active:
                    record.active, record.cancelled = True, None
                    self.active_trials.append(record.id)
            case JobCreated(trial=str(id), run=dict(run)):
                self.trials[id].under_way[event.id] = Run.model_validate(run)
                return None
            case RunRecorded(receipt=receipt):
                record = self.trials[receipt.run.trial]
                record.receipts[receipt.run.job] = receipt
                record.under_way.pop(receipt.run.job, None)
            case RunsSetAside():
                record = self.trials[event.trial]
                record.redone.append(event)
                record.set_aside |= {job: record.receipts.pop(job) for job in event.jobs}
            case RunsReread():
                record = self._reopen(event)
            case Judged():
                record = self.trials[event.trial]
                record.judged, record.summary, record.active = event.judgement, event.summary, False
                record.borrowed, record.is_off_scale = event.borrowed, self._has_reference_moved(record)
                self.active_trials.remove(record.id)
                self._rescale(record, entry.seq)
            case Summarized():
                record = self.trials[event.trial]
                record.summary = event.summary
            case HeldOutOpened():
                record = self.trials[event.trial]
                self.active_trials += [] if record.active else [record.id]
                record.held_out, record.active = event, True
            case _:
                return None
        return record

    def _reopen(self, event: RunsReread) -> TrialRecord:
        record, version = self.trials[event.trial], event.contract.version
        self.contracts[version - 1] = event.contract
        self.unseen_contracts = [each for each in self.unseen_contracts if each != version]
        record.receipts |= {receipt.run.job: receipt for receipt in event.receipts}
        record.judged, record.judgement, record.summary, record.active = None, None, None, True
        self.active_trials.append(record.id)
        for other in self.trials.values():
            other.lacked_reference |= other.trial.against == record.id and not other.active
        return record

    def _has_reference_moved(self, record: TrialRecord) -> bool:
        others = (r for r in self.trials.values() if r.trial.against == record.trial.against)
        return any(event.rejected and not event.is_recheck for other in others for event in other.redone)

    def _rescale(self, record: TrialRecord, seq: int) -> None:
        """Also of the results that were compared with this one, whose means follow from its own."""
        assert record.judged is not None
        trial, reference = record.trial, self.trials.get(record.trial.against or "")
        is_scaled = trial.rule == "sequential" and trial.kind != "confirmation" and not record.is_off_scale
        anchor = reference.judgement.metrics if is_scaled and reference and reference.judgement else {}
        bounded = {requirement.metric for requirement in self.contract_of(trial).requirements} - {
            self.contract_of(trial).primary.name
        }
        anchor = anchor if trial.same_as else {name: mean for name, mean in anchor.items() if name not in bounded}
        record.judgement, record.changed_seq = scale.anchored(record.judged, anchor, is_same=bool(trial.same_as)), seq
        for other in self.trials.values():
            if other.trial.against == record.id and other.judged:
                self._rescale(other, seq)

    def runs_of(self, side: str, *, set_aside: bool = False) -> list[Receipt]:
        """Every run of a trial's code, whichever trial asked for it, those of the latest trials first."""
        records = (r for r in reversed(self.trials.values()) if side in (r.id, r.trial.against))
        receipts = (receipt for r in records for receipt in (r.all_receipts if set_aside else r.receipts).values())
        return [receipt for receipt in receipts if receipt.run.side == side]

    @property
    def contract(self) -> Contract | None:
        return self.contracts[-1] if self.contracts else None

    @property
    def baseline(self) -> TrialRecord | None:
        """The baseline of the current contract, whether or not it is confirmed."""
        return self.trials.get(baseline_id(len(self.contracts)))

    @property
    def work(self) -> list[str]:
        """Unfinished trials, and unfinished jobs that belong to no trial."""
        return [*self.active_trials, *(id for id in self.active_jobs if not self.jobs[id].created.trial)]

    @property
    def gate_open(self) -> bool:
        """Whether ideas can be compared: the baseline is confirmed or waived."""
        return len(self.contracts) in self.waivers or bool(self.baseline and self.baseline.measured)

    @property
    def judged(self) -> list[TrialRecord]:
        """The experiments and slices that have a verdict."""
        return [r for r in self.trials.values() if r.judgement and r.trial.kind in ("experiment", "slice")]

    def sweep_of(self, idea: str) -> SweepRecord | None:
        """The latest sweep of an idea, unless that has ended with no winner."""
        own = (each for each in reversed(self.sweeps.values()) if each.sweep.idea == idea)
        return next((each for each in own if each.winner or each.id in self.active_trials), None)

    def winner_of(self, id: str) -> TrialRecord | None:
        """The experiment that tests a sweep's best setting."""
        search = self.sweeps.get(id)
        return self.trials.get(search.sweep.idea or "") if search and search.winner else None

    def author_of(self, id: str) -> str:
        """Who asked for a job or a trial. A trial's runs belong to whoever asked for the trial."""
        job = self.jobs.get(id)
        trial = self.trials.get(job.created.trial or "" if job else id)
        return trial.trial.author if trial else self.job(id).created.author

    def contract_of(self, trial: Trial) -> Contract:
        if trial.question:
            return self.measurement_contracts[trial.id]
        return self.test_contracts[trial.id] if trial.kind == "test" else self.contracts[trial.contract - 1]

    def trial(self, id: str) -> TrialRecord:
        if id not in self.trials:
            raise NotFound(f"Quest {self.id} has no result {id!r}. {latest('results', list(self.trials))}")
        return self.trials[id]

    def local_jobs_expected(self) -> int:
        """A trial counts with all its seeds from the start, so that all its runs get as many threads."""
        trials = (
            self.trials[id].trial for id in self.active_trials if not self.contract_of(self.trials[id].trial).timed
        )
        local = (each for each in trials if each.placement.is_local)
        counts = (self.sweeps[each.id].sweep.parallel if each.id in self.sweeps else len(each.seeds) for each in local)
        return super().local_jobs_expected() + sum(counts)

    def planned_texts(self) -> Iterator[str]:
        """What was written down before the runs that it is about."""
        yield from (self.goal, self.brief.constraints, self.brief.baseline)
        yield from (f"{record.id} {record.trial.command}" for record in self.trials.values())
        yield from (f"{idea.hypothesis} {idea.criterion} {idea.min_gain}" for idea in self.ideas.values())


Store = StoreOf[State]
