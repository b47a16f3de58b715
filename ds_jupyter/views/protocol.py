"""What travels between the server and the browser. Unlike a card, none of it is stored."""

from typing import Annotated, Literal

from pydantic import Field

from ds_jupyter.agent.state.records import Permission
from ds_jupyter.experiments.records import Kind
from ds_jupyter.views.wire import Action, Block, Card, CardRef, Cell, Player, Wire

QuestMode = Literal["copilot", "autonomous"]
QuestPhase = Literal["idle", "running", "waiting", "blocked", "paused", "stopped", "completed", "unreadable"]


class PanelRef(Wire):
    """Names a live part of the sidebar or the quest view that is not a card."""

    kind: Literal["list", "mailbox", "tree"]
    quest: str = Field(default="", description="The quest's uid; empty for the list")


class Watch(Wire):
    type: Literal["watch"] = "watch"
    ref: CardRef


class Unwatch(Wire):
    type: Literal["unwatch"] = "unwatch"
    ref: CardRef


class Follow(Wire):
    type: Literal["follow"] = "follow"
    ref: PanelRef


class Unfollow(Wire):
    type: Literal["unfollow"] = "unfollow"
    ref: PanelRef


class CardUpdate(Wire):
    type: Literal["card"] = "card"
    card: Card
    html: str | None = Field(description="With `text`, the static forms; sent when the milestone is new")
    text: str | None
    folder: str | None = Field(description="The quest folder as a contents path, if under the server's root")


class CardMissing(Wire):
    type: Literal["missing"] = "missing"
    ref: CardRef
    reason: str


class QuestRow(Wire):
    uid: str
    id: str
    title: str
    mode: QuestMode
    status: QuestPhase
    badge: Cell
    reason: str
    replay: bool
    archived: bool
    notebooks: list[str] = Field(description="The contents paths of those from which the user has sent it cells")
    project: str | None = Field(description="The user's folder as a contents path, if under the server's root")
    jobs: int = Field(description="How many are queued or running")
    changed_at: float
    seen: int = Field(description="The last event that the user has looked at")
    unread: bool
    needs_user: str | None = Field(description="While the quest waits for the user, a key that names this occasion")


class ListUpdate(Wire):
    """The user's quests, the latest first."""

    type: Literal["list"] = "list"
    ref: PanelRef
    quests: list[QuestRow]
    pending: int = Field(description="How many more are still being read")


class Choice(Wire):
    label: str
    consequence: str
    value: str = Field(description="What to send as the `value` of an `answer` action")


class Question(Wire):
    id: str
    kind: Literal["decision", "approval", "credential"]
    text: str = Field(description="Markdown")
    choices: list[Choice] = Field(description="A decision's first is the recommended one")
    subject: str = Field(description="An approval's exact command or diff, or a credential's name")
    language: Literal["shell", "diff"]
    decides_at: float | None = Field(description="When the recommended option is taken if nobody has answered")


class Limits(Wire):
    """As people type them, such as 8h or 5M. Empty leaves a limit as it is, and `none` lifts it."""

    time: str = ""
    tokens: str = ""
    cost: str = ""
    runs: str = ""
    turns: str = ""


class Allowance(Wire):
    """Something to which the user has said "Always"."""

    permission: Permission
    covers: str = Field(description="Completes the sentence: The agent may")


class MailboxUpdate(Wire):
    """The live edge of a thread. When `seq` has grown, fetch the rest with `thread?after=`. In a replay it can fall."""

    type: Literal["mailbox"] = "mailbox"
    ref: PanelRef
    seq: int
    title: str
    mode: QuestMode
    status: QuestPhase
    badge: Cell
    reason: str
    actions: list[Action] = Field(description="Those of pause, resume and stop that apply now")
    limits: Limits
    model: str | None
    allowed: list[Allowance]
    awaits_request: bool = Field(description="Whether it is a Copilot that has not been asked anything yet")
    undone: list[int] = Field(description="The events whose change to a cell the user has undone")
    verified: bool = Field(description="Whether it follows the verified workflow")
    queued: list[str] = Field(description="The messages that the model has not read")
    withdrawable: list[str]
    questions: list[Question]
    draft: str = Field(description="The reply that the model is writing now, in Markdown")
    replay: str | None = Field(description="A replay's label. Nothing can be sent to a replay")
    player: Player | None
    folder: str | None = Field(description="The quest folder as a contents path, if under the server's root")


class Node(Wire):
    id: str = Field(description="With `measured`, the id of an evaluation card")
    name: str = Field(description="As it was typed")
    parent: str | None
    kind: Kind
    badge: Cell
    detail: str
    measured: bool = Field(description="False for an idea or a slice that has not been run")
    jobs: list[str] = Field(description="The ids of its job cards, those of its own code first")


class TreeUpdate(Wire):
    """Baselines, ideas and slices, parents first."""

    type: Literal["tree"] = "tree"
    ref: PanelRef
    nodes: list[Node]


class PanelMissing(Wire):
    type: Literal["panel_missing"] = "panel_missing"
    ref: PanelRef
    reason: str


class OpenNotebook(Wire):
    path: str
    former: list[str] = Field(description="Its earlier paths, if it was renamed while open")
    focused_at: float = Field(description="Unix time when it was last the current document of a focused window")
    kernel: str = Field(default="", description="The id of its kernel, if it has one")


class Tab(Wire):
    """Sent on each connection and each change. The id lasts as long as the page."""

    type: Literal["tab"] = "tab"
    id: str
    notebooks: list[OpenNotebook]


class NotebookRequest(Wire):
    """Sent to one tab, and again if that tab reconnects. A tab carries out an id once, and repeats its answer."""

    type: Literal["notebook"] = "notebook"
    id: str
    action: Literal["read", "inspect", "insert", "edit", "run", "code", "replace"]
    path: str = Field(description="The notebook's present or former path")
    cell: str = Field(default="", description="read: only this one. insert: after this one, or else at the end")
    cell_type: Literal["code", "markdown"] = "code"
    source: str = Field(default="", description="The new source. inspect: code to run silently. replace: all cells")
    expected: str = Field(default="", description="Refuse unless the source is this. replace: a list of each cell's")


class NotebookAnswer(Wire):
    type: Literal["notebook_answer"] = "notebook_answer"
    id: str
    refusal: str | None = Field(default=None, description="Why nothing was done")
    cells: str = Field(default="[]", description="JSON: all cells, or the one concerned. code: the whole notebook")
    text: str = Field(default="", description="inspect: what the code printed. code: `saved`, or nothing")


ClientMessage = Annotated[Watch | Unwatch | Follow | Unfollow | Tab | NotebookAnswer, Field(discriminator="type")]
ServerMessage = Annotated[
    CardUpdate | CardMissing | ListUpdate | MailboxUpdate | TreeUpdate | PanelMissing | NotebookRequest,
    Field(discriminator="type"),
]


class CellChange(Wire):
    """Enough to undo it."""

    notebook: str | None = Field(description="A contents path, if under the server's root")
    cell: str
    before: str | None = Field(description="Null if the cell was inserted")
    after: str
    diff: str


class Item(Wire):
    """One entry of the thread. Activity is a tool call or its result, and is shown folded."""

    seq: int
    id: str
    at: float
    role: Literal["user", "agent", "runtime", "controller"]
    kind: str = Field(description="message, progress, milestone, answer, notice, report, edit, activity and others")
    text: str = Field(description="Markdown, except for activity, approvals and the user's own words")
    detail: str = Field(description="Plain text to show folded: arguments, output, or an approval's subject")
    failed: bool
    reply_to: str | None
    quote: str = Field(description="The beginning of the message that this replies to")
    attachments: list[str]
    withdraws: str | None = Field(description="The id of a message that this event withdrew; not shown itself")
    file: str | None = Field(description="A quest-relative file that belongs to it")
    change: CellChange | None


class ThreadPage(Wire):
    """`GET api/quests/<uid>/thread?before=` or `?after=`; with neither, the end. It covers events `first` to `last`."""

    items: list[Item]
    first: int = Field(description="Pass as `before` for the page above; there is none if this is 1")
    last: int = Field(description="Pass as `after` for the page below")


class ActionRequest(Wire):
    """`POST api/quests/<uid>/action`"""

    action: Action
    note: str = ""


class Download(Wire):
    name: str
    file: str = Field(default="", description="A quest-relative file; with none, `text` is the content")
    text: str = ""


class Outcome(Wire):
    """The `outcome` in the answer to an action. Its blocks show at the foot of the card."""

    blocks: list[Block]
    open: str = Field(default="", description="A quest-relative file to open")
    download: Download | None = None


class LogPage(Wire):
    """`GET api/quests/<uid>/log?path=&after=&find=`. It covers the lines from `after` + 1 to `last`."""

    lines: list[tuple[int, str]]
    after: int
    last: int
    total: int
    size: int = Field(description="How many lines a full page has")
    live: bool


class Preview(Wire):
    """`GET api/quests/<uid>/preview?path=`"""

    size: str
    blocks: list[Block]


class SentCell(Wire):
    notebook: str = Field(description="A contents path")
    cell: str = Field(description="One cell as nbformat JSON")


class Chat(Wire):
    """`POST api/quests/<uid>/chat`"""

    text: str
    source: str = "http"
    client_message_id: str | None = None
    reply_to_interaction_id: str | None = None
    files: list[str] = Field(default=[], description="Contents paths")
    cells: list[SentCell] = []


class Adjustment(Wire):
    """`POST api/quests/<uid>/settings`"""

    mode: QuestMode | None = None
    limits: Limits | None = None
    model: str | None = None
    base_url: str | None = None
    agent: str | None = None
    revoke: Permission | None = None
    title: str | None = None
    archived: bool | None = None


class Undone(Wire):
    """`POST api/quests/<uid>/undone`"""

    seq: int = Field(description="The event that changed the cell")


class DiskUse(Wire):
    """`GET api/quests/<uid>/disk`, and the answer to a POST."""

    path: str = Field(description="The quest's folder on the server")
    size: str
    freeable: str = Field(description="How much cleaning would free")
    losers: list[str] = Field(description="The results whose large files it would delete")


class Cleaning(Wire):
    """`POST api/quests/<uid>/disk`"""

    losers: list[str] = Field(description="Those that the user has agreed to")


class Deletion(Wire):
    """`POST api/quests/<uid>/delete`"""

    path: str = Field(description="The folder that the user has agreed to. A copy of a quest has the same uid")


class Credential(Wire):
    """`POST api/quests/<uid>/credential`"""

    question: str
    value: str


class Seen(Wire):
    """`POST api/quests/<uid>/seen`"""

    seq: int


class StartupContract(Wire):
    workspace_mode: QuestMode = "copilot"
    workflow: str = "standard"
    baseline: str = ""
    references: str = ""
    constraints: str = ""
    paper: bool = False


class NewQuest(Wire):
    """`POST api/quests`, which answers `{ok, snapshot: {uid, ...}}`."""

    goal: str
    title: str | None = None
    quest_id: str | None = None
    startup_contract: StartupContract | None = None
    folder: str = Field(default="", description="A contents path")
    kernel: str | None = Field(default=None, description="The kernelspec whose interpreter runs the jobs")
    model: str | None = None
    base_url: str | None = None
    agent: str | None = None
    limits: Limits | None = None


class CellJob(Wire):
    """`POST api/ds/jobs` runs a cell's source as a job of the folder's quest, and answers with a CardUpdate."""

    source: str
    folder: str
    kernel: str | None = None


class TaskOffer(Wire):
    name: str
    goal: str
    reference: str
    own: bool = Field(description="Whether it is a folder of the user's, whose commands they must be shown")
    commands: list[str] = Field(description="All that its baseline runs")
    digest: str = Field(description="Changes with anything that the task says")
    folder: str = Field(description="The contents path of the user's own task, or of a project yet to be written")
    quest: str | None = Field(description="The uid of the latest quest on it")


class TaskList(Wire):
    """`GET api/ds/tasks?folder=`"""

    tasks: list[TaskOffer]
    problem: str = Field(description="Why the folder's own task.yaml is no task")


class TaskStart(Wire):
    """`POST api/ds/tasks` takes an offer as it was shown, and answers like `api/quests`. Twice, it starts one quest."""

    name: str
    own: bool = False
    digest: str
    folder: str
    quest: str | None = None
    kernel: str | None = None


class InstalledAgent(Wire):
    name: str
    title: str


class Setup(Wire):
    """`GET api/ds/setup`, and the answer to a POST."""

    model: str | None = Field(description="What a new quest would use; null until one is set up")
    base_url: str | None
    agent: str | None = Field(description="Set if that is an outside agent")
    agents: list[InstalledAgent]
    key_names: list[str] = Field(description="The keys that can be stored")
    workflows: list[str]
    autonomous_limits: Limits
    agent_limits: Limits = Field(description="The same, with an outside agent")


class SetupChange(Wire):
    """`POST api/ds/setup` stores what is given."""

    model: str | None = None
    base_url: str | None = None
    key_name: str | None = None
    key: str | None = None
    agent: str | None = None
