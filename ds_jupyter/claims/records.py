"""What is stored about claims, scopes and reviews. A claim's tag is never stored: `knowledge` works it out."""

from typing import Literal

from pydantic import Field, FiniteFloat

from ds_jupyter.core.records import Author, Record, Text


class ClassedClaim(Record):
    """A claim with the author's own standing, as quests of formats 1 and 2 stored it. It is read as a synthesis."""

    claim: Text
    standing: Literal["supported", "partial", "unsupported", "deferred"]
    evidence: list[str] = []


class EvidencePolicy(Record):
    """What a quest's workflow asks of claims and sources."""

    wins_need_critic: bool = False
    hypotheses_need_verified_premises: bool = False
    min_sources: int = 0
    min_source_kinds: int = 0


Stage = Literal[
    "intake", "scout", "baseline", "idea", "experiment", "optimise", "analysis", "decision", "write", "finalize"
]
WorkflowPhase = Literal[
    "scope", "decompose", "retrieve", "triangulate", "propose",
    "experiment", "analyze", "synthesize", "critique", "document",
]  # fmt: skip
ClaimKind = Literal["fact", "hypothesis", "synthesis", "question"]
Ruling = Literal["pass", "fail", "human_required"]
Fault = Literal["method", "domain", "retrieval"]


class Quotation(Record):
    of: str = Field(description="A source's id")
    quote: Text = Field(min_length=1, max_length=1500)
    stance: Literal["supports", "contradicts"] = "supports"


class Condition(Record):
    metric: str = Field(min_length=1, max_length=100)
    must_be: Literal["<", "<=", ">", ">="]
    value: FiniteFloat | None = None
    other_metric: str | None = Field(default=None, min_length=1, max_length=100, description="In place of value")


class Assertion(Record):
    """A claim or a question as its author stated it."""

    id: str
    kind: ClaimKind
    claim: Text
    reason: Text = ""
    quotations: list[Quotation] = []
    conditions: list[Condition] = Field(default=[], description="What each run of its test must meet")
    rests_on: list[str] = []
    repairs: str | None = None
    answers: str | None = None
    author: Author


class Scope(Record):
    question: Text
    criterion: Text = Field(description="What outside the agent decides the question")
    constraints: list[Text] = Field(description="The boundaries")
    note: list[Text] = Field(description="The assumptions")
    computational: bool


class Review(Record):
    gate: str = Field(description="scope, triangulation or critique; or hypothesis, script or quotations, and :ID")
    digest: str = Field(description="SHA-256 of the artifact that was judged")
    commit: str | None = Field(default=None, description="Of a script")
    ruling: Ruling
    fault: Fault | None = None
    quote: Text = Field(default="", description="The part that fails")
    reason: Text
    by: Literal["critic", "user"]


class Criticism(Record):
    quote: Text = Field(description="The report's words, or empty for something that it leaves out")
    problem: Text


class Assessment(Record):
    digest: str = Field(description="SHA-256 of the snapshot: the report, its figures and the evidence")
    report_digest: str
    file: str = Field(description="The text that was judged, from the quest's folder")
    sha256: str = ""
    outcome: Literal["accept", "revise"]
    reason: Text
    remarks: list[Criticism] = []
    asked_by: Literal["agent", "director", "user"]
    paper: bool = Field(default=False, description="It judged the paper's draft, and not the report")

    @property
    def text(self) -> str:
        what = "paper" if self.paper else "report"
        did = f"accepts the {what}, which approves no claim" if self.outcome == "accept" else "asks for a revision"
        remarks = (f"- {f'“{each.quote}”: ' if each.quote else ''}{each.problem}" for each in self.remarks)
        return "\n".join([f"The reviewer {did}. {self.reason}", *remarks])


class Defence(Record):
    id: str
    text: Text
