"""Contracts, ideas, trials, receipts and results.

A trial is one version of the code under measurement, such as a baseline, an experiment or a slice.
A run is one execution of a trial's command with one seed, and leaves one receipt.
"""

from operator import ge, gt, le, lt, not_
from typing import Literal

from pydantic import Field, FiniteFloat
from pydantic.json_schema import SkipJsonSchema

from ds_jupyter.core.records import Author, Record, Text
from ds_jupyter.jobs.events import JobEnding, Resources

Direction = Literal["max", "min"]


Kind = Literal[
    "baseline",
    "experiment",
    "slice",
    "comparator",
    "test",
    "comparison",
    "confirmation",
    "ablation",
    "sweep",
    "measurement",
]
RuleName = Literal["sequential", "two_stage"]
Split = Literal["fixed", "seeded", "none"]


RunPhase = Literal["smoke", "check", "screen", "repeat", "paired", "confirm", "held_out", "probe", "sweep"]


Verdict = Literal["better", "promising", "inconclusive", "worse", "not_comparable", "failed"]


ClaimUpdate = Literal["strengthens", "weakens", "narrows", "neutral"]


Relation = Literal["better", "worse", "mixed", "not_comparable"]


Comparability = Literal["high", "medium", "low"]


FailureMode = Literal["none", "implementation", "evaluation", "environment", "direction"]


SliceClass = Literal["claim_carrying", "supporting", "auxiliary"]


MetricSource = Literal[
    "evaluator",
    "metric lines",
    "metrics.json",
    "patterns",
    "clock",
    "printed",
    "CSV",
    "TensorBoard",
    "MLflow",
    "variable",
]
# A metric that the runtime measures itself.
WALL_SECONDS = "wall_seconds"


class Metric(Record):
    name: str = Field(min_length=1)
    direction: Direction
    pattern: str | None = None
    # Hidden from the schema of the agent's tools: its code reports the one value that counts.
    best: SkipJsonSchema[bool] = False
    place: SkipJsonSchema[str | None] = None


class Reading(Record):
    """Where a run's value of a metric came from."""

    source: MetricSource
    label: Text
    where: Text = Field(description="The line of the log, or the place among the run's files")
    unit: str = ""
    count: int = Field(description="How many values there were")
    file: Text | None = Field(default=None, description="From the job's folder")
    sha256: str | None = None


class Requirement(Record):
    metric: str
    must_be: Literal["<", "<=", ">", ">="]
    value: FiniteFloat

    @property
    def text(self) -> str:
        return f"{self.metric}{self.must_be}{self.value:g}"

    def holds(self, found: float) -> bool:
        return {"<": lt, "<=": le, ">": gt, ">=": ge}[self.must_be](found, self.value) is True


class Contract(Record):
    """How every trial is measured. The first metric is the primary one; all are required."""

    version: int
    metrics: list[Metric] = Field(min_length=1)
    command: Text | None = None
    seeds: list[int]
    deterministic: bool = False
    reseed: bool = Field(default=False, exclude_if=not_, description="Whether a run's seed is mixed into the code's")
    split: Split = "fixed"
    test_size: int | None = Field(default=None, gt=1, description="How many examples a fixed test set has")
    timed: bool = Field(default=False, description="Whether runs have the machine's slots to themselves")
    requirements: list[Requirement] = []
    check: Text | None = Field(default=None, description="A command that must succeed on every trial's code")
    evaluator: Text | None = None
    protected: dict[str, str] = Field(default={}, description="Path to SHA-256")
    held_out: Text | None = Field(default=None, description="The command that scores on held-out data")
    held_out_files: dict[str, str] = {}
    held_out_size: int | None = Field(default=None, gt=1, description="How many examples they hold, if that is plain")
    commit: str = Field(description="The protected copy, from which evaluators run")
    snapshot: str | None = Field(default=None, description="That commit with the project's other small files")
    subfolder: str = Field(default="", description="Where its commands start, from the project's root")
    workspace: str | None = Field(default=None, description="Where it was taken from; None is the user's folder")
    environment: str
    author: Author
    sandboxed: bool = False

    @property
    def primary(self) -> Metric:
        return self.metrics[0]


class Idea(Record):
    id: str
    name: Text = Field(default="", exclude_if=not_, description="As it was typed, if its id lost a point of it")
    parent: str | None = Field(description="The trial that it builds on")
    combines: list[str] = []
    hypothesis: Text
    criterion: Text
    min_gain: FiniteFloat = Field(default=0, ge=0)
    base: str = Field(description="The commit that it started from")
    author: Author


class Slice(Record):
    name: str
    question: Text
    slice_class: SliceClass
    stop_condition: Text
    expect: Literal["better", "worse"] = Field(description="The verdict that would support the claim")
    against: Literal["parent", "baseline"] = "parent"
    comparator: Text | None = Field(default=None, description="A command to compare against instead")


class Campaign(Record):
    id: str
    parent: str
    slices: list[Slice]
    author: Author

    def trial_id(self, part: Slice) -> str:
        return f"{self.id}.{part.name}"


class Question(Record):
    """What a measurement was started for."""

    name: str = Field(description="What drafts cite it by. Measuring again under a name replaces the earlier one")
    text: Text = ""
    metrics: list[str] = Field(default=[], description="Numbers that it must give, wherever they are printed or logged")
    widens_intervals: bool = Field(
        default=False, exclude_if=not_, description="Whether the script's own intervals take in the seeds' spread"
    )


class Trial(Record):
    id: str
    kind: Kind
    author: Author
    contract: int
    rule: RuleName = "two_stage"
    against: str | None = None
    same_as: str | None = Field(default=None, description="An earlier trial of the same code and command")
    removes: str | None = Field(default=None, description="For an ablation: the step that it leaves out")
    commit: str
    snapshot: str | None = Field(default=None, description="That commit with the project's other small files")
    subfolder: str = Field(default="", description="Where its command starts, from the project's root")
    parent: str | None = Field(default=None, description="The trial that it builds on")
    base: str | None = Field(default=None, description="The commit that its diff is taken from")
    command: Text
    smoke: Text | None = None
    seeds: list[int] = Field(description="For a trial with a design, only until that is fixed")
    seeds_asked: int | None = Field(default=None, description="How many seeds it runs, if that was said")
    workspace: str | None = Field(default=None, description="Where it was taken from; None is the user's folder")
    environment: str
    changed_variables: list[Text] = Field(default=[], description="NAME=value, or a bare NAME for one that is unset")
    values: dict[str, Text] = Field(default={}, description="Variables of its notebook that were set in its snapshot")
    input_paths: list[Text] = Field(default=[], description="What its runs start with even if they write it")
    output_paths: list[Text] = Field(default=[], description="What they start without even if they do not")
    sandboxed: bool = False
    placement: Resources = Resources()
    tampered: list[str] = Field(default=[], description="Protected files that differ from the contract")
    seed_only: bool = False
    imported_from: str | None = None
    question: Question | None = Field(default=None, exclude_if=not_, description="Only a measurement has one")


class Gain(Record):
    """Positive is better, whichever way the metric points."""

    mean: FiniteFloat
    low: FiniteFloat
    high: FiniteFloat


class Design(Record):
    """How a trial is compared with its reference. It is fixed before the first run."""

    seeds: list[int] = Field(min_length=1, description="In the order in which they are run, as far as it may go")
    min_seeds: int = 1
    level: float = Field(gt=0, lt=0.05, description="The one-sided level of each look")
    noise: FiniteFloat | None = Field(default=None, description="The standard deviation of gains so far in the quest")
    noise_weight: FiniteFloat = Field(default=1, gt=0, description="How many pairs that figure counts as")
    two_sided: bool = Field(default=False, description="Whether a loss matters as much as a gain")
    picked_from: int = Field(default=1, ge=1, description="For a sweep's winner, how many settings were tried")
    parent_gain: Gain | None = Field(default=None, description="Of its reference over the baseline, if that is another")
    parent_mean: FiniteFloat | None = Field(default=None, description="On the quest's scale, which `parent_gain` is on")
    reads_grain: bool = Field(
        default=False, exclude_if=not_, description="Whether a test set's size is read from the steps of its scores"
    )


class Run(Record):
    trial: str = Field(description="The trial that asked for the run")
    side: str = Field(description="The trial whose code ran: the same one, or the one it is compared with")
    phase: RunPhase
    seed: int
    attempt: int = Field(default=1, ge=1)
    setting: int = Field(default=0, exclude_if=not_, description="In a sweep, its number")

    @property
    def job(self) -> str:
        """Fixed by what the run is, so that no crash can start it twice."""
        again = f"-try{self.attempt}" if self.attempt > 1 else ""
        return (
            f"{self.trial}.{self.phase}-{self.setting or self.seed}{again}{'' if self.side == self.trial else '-ref'}"
        )


class Machine(Record):
    python: str
    platform: str
    packages: str = Field(description="SHA-256 of the sorted list of installed distributions")


class SeededCall(Record):
    """A call of a reseeded run that depends on its seed."""

    name: Text
    where: Text
    splits: bool = Field(description="Whether it splits or generates data")


class Receipt(Record):
    run: Run
    folder: str
    command: Text
    commit: str
    environment: Machine | None
    status: JobEnding
    exit_code: int | None
    signal: str | None
    seconds: float
    outputs: str = Field(description="SHA-256 of outputs.json, which lists the hash of each file")
    scored_in: str | None = Field(default=None, description="The evaluator's job folder")
    metrics: dict[str, FiniteFloat] = {}
    source: MetricSource | None = None
    readings: dict[str, Reading] | None = Field(default=None, description="None if the first reader read its metrics")
    is_unread: bool = Field(default=False, description="Whether it ran well, and only a metric could not be read")
    claimed: FiniteFloat | None = Field(default=None, description="The run's own figure, which an evaluator overrules")
    per_example: bool = False
    reseeded: list[SeededCall] = Field(default=[], exclude_if=not_)
    earlier_models: list[Text] = Field(default=[], exclude_if=not_, description="Those that a reseeded run loaded")
    isolation: str | None = None
    written_paths: list[Text] = Field(default=[], description="What it wrote in the project, one path of each series")
    started_without: list[Text] = Field(default=[], description="Earlier outputs that were left out of its view")
    candidate_paths: list[Text] = Field(default=[], description="Changed files of the idea that the evaluator read")
    tampered: list[str] = []
    problem: Text | None = None
    failure_mode: FailureMode = "none"
    interrupted: bool = Field(default=False, description="Whether it was ended from outside")
    # Only a measurement has these. The paths start from the run's `output` folder.
    figures: list[Text] = Field(default=[], exclude_if=not_)
    tables: list[Text] = Field(default=[], exclude_if=not_)
    notes: list[Text] = Field(default=[], exclude_if=not_, description="What it reported that was left out, and why")

    @property
    def has_result(self) -> bool:
        return bool(self.metrics or self.figures or self.tables)


class Pair(Record):
    seed: int
    phase: RunPhase
    value: float
    baseline: float


class Comparison(Record):
    """One metric against the reference. `difference` is `value` minus `baseline`, whatever the direction."""

    metric: str
    direction: Direction
    value: float
    baseline: float
    difference: float
    interval: tuple[float, float] | None = Field(description="95%; None when the noise is unknown")
    phase: RunPhase = Field(description="Whose seeds the figures above come from")
    pairs: list[Pair]
    examples: int | None = Field(default=None, description="How many test examples the interval includes")


class Estimate(Record):
    """One number of a measurement, as the mean over its seeds."""

    name: str
    value: float
    interval: tuple[float, float] | None = None
    interval_from: Literal["script", "seeds"] | None = Field(
        default=None, description="The script's own, at a level that only it knows, or 95% for the mean over seeds"
    )


class EvaluationSummary(Record):
    takeaway: Text
    claim_update: ClaimUpdate
    baseline_relation: Relation
    comparability: Comparability
    failure_mode: FailureMode
    next_action: str


class Judgement(Record):
    """What follows from a trial's receipts. A baseline or comparator that ran well has no verdict."""

    verdict: Verdict | None
    reason: Text
    metrics: dict[str, float] = Field(default={}, description="Means over the trial's own seeds")
    comparison: Comparison | None = None
    others: list[Comparison] = []
    regressions: list[str] = []
    broken: list[str] = Field(default=[], description="The contract's requirements that it does not meet")
    relation: Relation | None = Field(default=None, description="To the baseline")
    within_test_luck: bool = False
    criterion_met: bool = False
    on_this_split: bool = False
    held_out: Comparison | None = None
    failure_mode: FailureMode = "none"
    estimates: list[Estimate] = Field(default=[], exclude_if=not_, description="Only a measurement has them")


class Recommendation(Record):
    """The result to use, where that was chosen and not left to the leader."""

    trial: str
    reason: Text
    author: Author
    leader: str | None = Field(description="The leader when it was made")
