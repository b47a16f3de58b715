"""The pieces of the agent's state."""

from typing import Literal

from ds_jupyter.agent.state.events import Alerted, Answered, Decided, Deferred, MailQueued, Parked
from ds_jupyter.agent.state.records import Flaw, Mode, ToolCall
from ds_jupyter.core.records import Part


class Message(Part):
    """One entry of the thread."""

    id: str
    seq: int
    role: Literal["user", "agent", "runtime", "controller"]
    kind: str
    text: str
    at: float
    status: str | None = None


class Mail(Part):
    """A message that the model has not read yet."""

    message: MailQueued
    at: float
    sent: bool = False


class Usage(Part):
    """Totals. A count is None until a provider has reported one."""

    model_calls: int = 0
    # The agent's own steps, without those of the director and the other contexts.
    turns: int = 0
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    estimated_tokens: int = 0
    cost: float | None = None
    # Tokens of calls whose price is not known, what they count for, and what the agent's last call took.
    unpriced_tokens: int = 0
    assumed_cost: float = 0
    last_tokens: int = 0
    last_cost: float = 0
    # Whether an outside agent has worked here, so that the tokens and the reported cost are lower bounds.
    incomplete: bool = False
    runs: int = 0
    seconds: float = 0

    @property
    def tokens(self) -> int:
        return (self.input_tokens or 0) + (self.output_tokens or 0) + self.estimated_tokens


class Talk(Part):
    """Where the conversation with the model stands."""

    owed: bool = False
    prodded: bool = False
    calls: list[ToolCall] = []
    context_seq: int = 0
    reply_seq: int = 0
    started: bool = False
    parked: Parked | None = None
    answers: dict[str, Answered] = {}
    approved: list[str] = []
    # Files whose last change failed.
    failed_edits: list[str] = []
    news: list[str] = []
    reports: list[str] = []
    alerts: list[Alerted] = []
    directions: list[str] = []
    guides: list[str] = []
    mode: Mode | None = None
    compactions: int = 0
    invalid: int = 0
    silent_calls: int = 0
    deferred: Deferred | None = None
    deferrals: int = 0
    # How often the quest has had to wait or block since the last reply. A resume does not reset it.
    setbacks: int = 0
    # Why the model call in hand is being made again.
    retrying: str = ""
    # The flaws of the latest replies, since the last sound one.
    flaws: list[Flaw] = []
    # Whether the provider has turned this context down, and the unread messages that it then held.
    is_rebuffed: bool = False
    rebuffed_mail: list[str] = []
    # What the requests of this context begin with. See `Replied.prefix`.
    prefix: str = ""
    # When the model last replied, and the seconds between its latest replies.
    replied_at: float = 0
    pauses: list[float] = []
    has_read_paper_guide: bool = False
    # Whether the model has answered since the quest was started, resumed or given another model.
    has_answered: bool = False
    # The reply after which the director was last asked, and how many results there were then.
    directed_seq: int = 0
    directed_results: int = 0
    summed_up_seq: int = 0

    @property
    def call_key(self) -> str:
        """Names the call in hand. Providers' own ids are not always unique."""
        return f"{self.reply_seq}-{len(self.calls)}"


class OpenCall(Part):
    parked: Parked | None = None
    # What it has asked, with the digest of each approval. These lapse when it returns.
    asked: dict[str, str] = {}


class Client(Part):
    """The MCP client that drives the quest."""

    name: str
    connected: bool = True
    # When it was last seen at work. None once it has gone quiet.
    active_at: float | None = None
    calls: dict[str, OpenCall] = {}


class Stall(Part):
    """What the agent has done since it last made progress. See `stalls`."""

    points: float = 0
    level: int = 0
    free_replies: int = 0
    shapes: list[str] = []
    stages: list[str] = []
    changes: list[str] = []


class Failure(Part):
    seq: int
    call: str
    cause: str


class Decision(Part):
    seq: int
    at: float
    decided: Decided
