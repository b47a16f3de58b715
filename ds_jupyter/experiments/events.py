"""The events of contracts, ideas and trials."""

from operator import not_

from pydantic import Field

from ds_jupyter.core.records import Author, Text
from ds_jupyter.experiments.records import (
    Campaign,
    Contract,
    Design,
    EvaluationSummary,
    Idea,
    Judgement,
    Receipt,
    Recommendation,
    Trial,
)
from ds_jupyter.journal.events import Event


class ContractSet(Event, type="contract.set"):
    contract: Contract
    waiver: Text | None = None


class IdeaSubmitted(Event, type="idea.submitted"):
    idea: Idea


class CampaignCreated(Event, type="campaign.created"):
    """Also extends a campaign: the user adds slices one at a time."""

    campaign: Campaign


class TrialStarted(Event, type="trial.started"):
    trial: Trial
    # A test or a measurement has a contract of its own, and a test names its claim.
    terms: Contract | None = None
    tests: str | None = None
    # A rerun opens the held-out data where its recording did.
    then_held_out: bool = Field(default=False, exclude_if=not_)


class TrialPlanned(Event, type="trial.planned"):
    """Fixes how a trial is compared. For one that has a verdict, it adds seeds, and the trial is judged again."""

    trial: str
    against: str
    design: Design


class TrialCancelled(Event, type="trial.cancelled"):
    trial: str
    reason: Text
    # Whether it is judged on the pairs that it has, as when the budget runs out.
    keeps_runs: bool = False


class RunRecorded(Event, type="run.recorded"):
    receipt: Receipt


class RunsSetAside(Event, type="run.set_aside"):
    """These runs do not count, and those that the trial still needs are made again."""

    trial: str
    jobs: list[str]
    reason: Text
    input_paths: list[Text] = []
    output_paths: list[Text] = []
    # Folders that this trial's runs start without from now on, since those seem to mislead them when empty.
    emptied_paths: list[Text] = []
    # Other trials' runs of the reference, which this one does not take.
    rejected: list[str] = []
    data_changed: bool = False
    packages_changed: bool = Field(default=False, exclude_if=not_)
    # The reference is only run once more, to see whether it still repeats its score.
    is_recheck: bool = Field(default=False, exclude_if=not_)
    # Making them again would not help, so the trial is not comparable.
    final: bool = False


class RunsReread(Event, type="run.reread"):
    """Corrects the metrics of a contract whose baseline did not give them. The baseline then goes on."""

    trial: str
    contract: Contract
    receipts: list[Receipt]


class OutputsCleaned(Event, type="run.cleaned"):
    """The user has had these files deleted to free the disk. The paths start from the quest's folder."""

    removed: list[Text]


class Judged(Event, type="trial.judged"):
    trial: str
    judgement: Judgement
    summary: EvaluationSummary | None
    # The jobs of the reference's runs that it took from other trials.
    borrowed: list[str] | None = None


class Summarized(Event, type="trial.summarized"):
    trial: str
    summary: EvaluationSummary
    author: Author


class HeldOutOpened(Event, type="held_out.opened"):
    trial: str
    sealed: bool


class Recommended(Event, type="result.recommended"):
    """With no recommendation, the choice goes back to the leader."""

    recommendation: Recommendation | None
