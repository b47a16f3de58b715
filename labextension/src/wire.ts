// Generated from ds_jupyter/views/wire.py and protocol.py by `make wire`. Do not edit.

import * as read from './read';

export const CARD_MIME = "application/vnd.ds-jupyter.card+json";

export const AGAIN_MIME = "application/vnd.ds-jupyter.again+json";

export const AGAIN_KEY = "ds_jupyter_again";

export type Tone = "neutral" | "active" | "good" | "warn" | "bad";

export function readTone(value: unknown, depth = 0): Tone {
  return read.oneOf("neutral", "active", "good", "warn", "bad")(value, depth);
}

export type Block = Text | Facts | Bars | Code | Pictures | Table | Thread | Actions | Player | Section;

export function readBlock(value: unknown, depth = 0): Block {
  return read.tagged<Text | Facts | Bars | Code | Pictures | Table | Thread | Actions | Player | Section>({
    text: readText,
    facts: readFacts,
    bars: readBars,
    code: readCode,
    pictures: readPictures,
    table: readTable,
    thread: readThread,
    actions: readActions,
    player: readPlayer,
    section: readSection,
  })(value, depth);
}

export type Permission = "command" | "write" | "unsandboxed" | "notebook" | "kernel" | "server_tool" | "own_tool" | "fetch";

export function readPermission(value: unknown, depth = 0): Permission {
  return read.oneOf("command", "write", "unsandboxed", "notebook", "kernel", "server_tool", "own_tool", "fetch")(value, depth);
}

export type Kind = "baseline" | "experiment" | "slice" | "comparator" | "test" | "comparison" | "confirmation" | "ablation" | "sweep" | "measurement";

export function readKind(value: unknown, depth = 0): Kind {
  return read.oneOf("baseline", "experiment", "slice", "comparator", "test", "comparison", "confirmation", "ablation", "sweep", "measurement")(value, depth);
}

export type QuestMode = "copilot" | "autonomous";

export function readQuestMode(value: unknown, depth = 0): QuestMode {
  return read.oneOf("copilot", "autonomous")(value, depth);
}

export type QuestPhase = "idle" | "running" | "waiting" | "blocked" | "paused" | "stopped" | "completed" | "unreadable";

export function readQuestPhase(value: unknown, depth = 0): QuestPhase {
  return read.oneOf("idle", "running", "waiting", "blocked", "paused", "stopped", "completed", "unreadable")(value, depth);
}

export type ClientMessage = Watch | Unwatch | Follow | Unfollow | Tab | NotebookAnswer;

export function readClientMessage(value: unknown, depth = 0): ClientMessage {
  return read.tagged<Watch | Unwatch | Follow | Unfollow | Tab | NotebookAnswer>({
    watch: readWatch,
    unwatch: readUnwatch,
    follow: readFollow,
    unfollow: readUnfollow,
    tab: readTab,
    notebook_answer: readNotebookAnswer,
  })(value, depth);
}

export type ServerMessage = CardUpdate | CardMissing | ListUpdate | MailboxUpdate | TreeUpdate | PanelMissing | NotebookRequest;

export function readServerMessage(value: unknown, depth = 0): ServerMessage {
  return read.tagged<CardUpdate | CardMissing | ListUpdate | MailboxUpdate | TreeUpdate | PanelMissing | NotebookRequest>({
    card: readCardUpdate,
    missing: readCardMissing,
    list: readListUpdate,
    mailbox: readMailboxUpdate,
    tree: readTreeUpdate,
    panel_missing: readPanelMissing,
    notebook: readNotebookRequest,
  })(value, depth);
}

/** Names a card without a path, so that a saved notebook holds none and survives a move. */
export interface CardRef {
  /** The quest's uid */
  quest: string;
  kind: "quest" | "job" | "evaluation" | "results" | "jobs" | "usage" | "digest" | "timeline" | "knowledge" | "report";
  /** A job or a trial; for a digest, the last event that the user has seen */
  id: string;
}

export function readCardRef(value: unknown, depth = 0): CardRef {
  return read.shape<CardRef>({
    quest: read.string,
    kind: read.oneOf("quest", "job", "evaluation", "results", "jobs", "usage", "digest", "timeline", "knowledge", "report"),
    id: read.orElse(read.string, ""),
  })(value, depth);
}

export interface Text {
  type: "text";
  text: string;
  /** Advice says how to do by command what buttons do, and shows only without them */
  style: "plain" | "lead" | "muted" | "notice" | "advice";
  tone: Tone;
}

export function readText(value: unknown, depth = 0): Text {
  return read.shape<Text>({
    type: read.orElse(read.oneOf("text"), "text"),
    text: read.string,
    style: read.orElse(read.oneOf("plain", "lead", "muted", "notice", "advice"), "plain"),
    tone: read.orElse(readTone, "neutral"),
  })(value, depth);
}

/** Labelled values that flow along a line. */
export interface Facts {
  type: "facts";
  items: [string, string][];
}

export function readFacts(value: unknown, depth = 0): Facts {
  return read.shape<Facts>({
    type: read.orElse(read.oneOf("facts"), "facts"),
    items: read.list(read.pair(read.string, read.string)),
  })(value, depth);
}

export interface Bar {
  label: string;
  /** From 0 to 1; null when the total is unknown */
  fraction: number | null;
  detail: string;
  tone: Tone;
}

export function readBar(value: unknown, depth = 0): Bar {
  return read.shape<Bar>({
    label: read.string,
    fraction: read.nullable(read.number),
    detail: read.string,
    tone: read.orElse(readTone, "active"),
  })(value, depth);
}

export interface Bars {
  type: "bars";
  bars: Bar[];
}

export function readBars(value: unknown, depth = 0): Bars {
  return read.shape<Bars>({
    type: read.orElse(read.oneOf("bars"), "bars"),
    bars: read.list(readBar),
  })(value, depth);
}

export interface Code {
  type: "code";
  text: string;
  language: "log" | "shell" | "diff" | "text";
}

export function readCode(value: unknown, depth = 0): Code {
  return read.shape<Code>({
    type: read.orElse(read.oneOf("code"), "code"),
    text: read.string,
    language: read.orElse(read.oneOf("log", "shell", "diff", "text"), "log"),
  })(value, depth);
}

export interface Picture {
  /** A data:image/...;base64 address */
  source: string;
  caption: string;
}

export function readPicture(value: unknown, depth = 0): Picture {
  return read.shape<Picture>({
    source: read.string,
    caption: read.string,
  })(value, depth);
}

/** Charts (SVG, in colours that suit both themes) and images that a job saved. */
export interface Pictures {
  type: "pictures";
  pictures: Picture[];
}

export function readPictures(value: unknown, depth = 0): Pictures {
  return read.shape<Pictures>({
    type: read.orElse(read.oneOf("pictures"), "pictures"),
    pictures: read.list(readPicture),
  })(value, depth);
}

export interface Cell {
  text: string;
  /** Draws the text as a badge */
  tone: Tone | null;
  /** Links to this quest-relative file */
  file: string | null;
  /** What its column is sorted by, in place of the text */
  number: number | null;
  muted: boolean;
}

export function readCell(value: unknown, depth = 0): Cell {
  return read.shape<Cell>({
    text: read.string,
    tone: read.orElse(read.nullable(readTone), null),
    file: read.orElse(read.nullable(read.string), null),
    number: read.orElse(read.nullable(read.number), null),
    muted: read.orElse(read.boolean, false),
  })(value, depth);
}

export interface Table {
  type: "table";
  columns: string[];
  rows: Cell[][];
  /** If given, each row's result. Rows can be sorted and selected */
  results: string[];
}

export function readTable(value: unknown, depth = 0): Table {
  return read.shape<Table>({
    type: read.orElse(read.oneOf("table"), "table"),
    columns: read.list(read.string),
    rows: read.list(read.list(readCell)),
    results: read.orElse(read.list(read.string), []),
  })(value, depth);
}

export interface Remark {
  role: "user" | "agent" | "runtime" | "controller";
  text: string;
  /** Such as queued, read or writing */
  mark: string;
}

export function readRemark(value: unknown, depth = 0): Remark {
  return read.shape<Remark>({
    role: read.oneOf("user", "agent", "runtime", "controller"),
    text: read.string,
    mark: read.orElse(read.string, ""),
  })(value, depth);
}

export interface Thread {
  type: "thread";
  remarks: Remark[];
}

export function readThread(value: unknown, depth = 0): Thread {
  return read.shape<Thread>({
    type: read.orElse(read.oneOf("thread"), "thread"),
    remarks: read.list(readRemark),
  })(value, depth);
}

export interface Action {
  label: string;
  verb: "pause" | "resume" | "stop" | "kill" | "answer" | "withdraw" | "replay" | "offer_apply" | "apply" | "undo" | "offer_branch" | "branch" | "confirm" | "compare" | "curves" | "diff" | "files" | "report" | "offer_export" | "export_table" | "export";
  /** A job, question or message; replay: play, pause, step, seek, speed */
  target: string;
  /** The answer, or the selected results; for replay: 1 or -1 steps, a position, or a speed */
  value: string;
  primary: boolean;
}

export function readAction(value: unknown, depth = 0): Action {
  return read.shape<Action>({
    label: read.string,
    verb: read.oneOf("pause", "resume", "stop", "kill", "answer", "withdraw", "replay", "offer_apply", "apply", "undo", "offer_branch", "branch", "confirm", "compare", "curves", "diff", "files", "report", "offer_export", "export_table", "export"),
    target: read.orElse(read.string, ""),
    value: read.orElse(read.string, ""),
    primary: read.orElse(read.boolean, false),
  })(value, depth);
}

/** Buttons. Drawn only while a card is live, never from a saved notebook. */
export interface Actions {
  type: "actions";
  actions: Action[];
  /** If set, a text box whose content goes with the action */
  note_prompt: string;
}

export function readActions(value: unknown, depth = 0): Actions {
  return read.shape<Actions>({
    type: read.orElse(read.oneOf("actions"), "actions"),
    actions: read.list(readAction),
    note_prompt: read.orElse(read.string, ""),
  })(value, depth);
}

/** A replay's controls, which send `replay` actions. Like buttons, drawn only while a card is live. */
export interface Player {
  type: "player";
  /** From 0 to `length` */
  position: number;
  length: number;
  playing: boolean;
  speed: number;
  speeds: number[];
  /** Where in the recording this is, in words */
  caption: string;
}

export function readPlayer(value: unknown, depth = 0): Player {
  return read.shape<Player>({
    type: read.orElse(read.oneOf("player"), "player"),
    position: read.number,
    length: read.number,
    playing: read.boolean,
    speed: read.number,
    speeds: read.list(read.number),
    caption: read.string,
  })(value, depth);
}

/** Blocks under a title that can be folded away. */
export interface Section {
  type: "section";
  /** Stable across updates, so that what the user unfolded stays so */
  key: string;
  title: string;
  badge: Cell | null;
  open: boolean;
  blocks: Block[];
}

export function readSection(value: unknown, depth = 0): Section {
  return read.shape<Section>({
    type: read.orElse(read.oneOf("section"), "section"),
    key: read.string,
    title: read.string,
    badge: read.orElse(read.nullable(readCell), null),
    open: read.orElse(read.boolean, false),
    blocks: read.list(readBlock),
  })(value, depth);
}

/** The payload of the card MIME type, and so a stored format. */
export interface Card {
  version: 1;
  ref: CardRef;
  title: string;
  subtitle: string;
  badge: Cell;
  blocks: Block[];
  /** Changes when the card is worth saving again; ticks leave it alone */
  milestone: string;
  /** Nothing more happens unless the user acts */
  finished: boolean;
}

export function readCard(value: unknown, depth = 0): Card {
  return read.shape<Card>({
    version: read.orElse(read.oneOf(1), 1),
    ref: readCardRef,
    title: read.string,
    subtitle: read.orElse(read.string, ""),
    badge: readCell,
    blocks: read.list(readBlock),
    milestone: read.string,
    finished: read.boolean,
  })(value, depth);
}

/** Names a live part of the sidebar or the quest view that is not a card. */
export interface PanelRef {
  kind: "list" | "mailbox" | "tree";
  /** The quest's uid; empty for the list */
  quest: string;
}

export function readPanelRef(value: unknown, depth = 0): PanelRef {
  return read.shape<PanelRef>({
    kind: read.oneOf("list", "mailbox", "tree"),
    quest: read.orElse(read.string, ""),
  })(value, depth);
}

export interface Watch {
  type: "watch";
  ref: CardRef;
}

export function readWatch(value: unknown, depth = 0): Watch {
  return read.shape<Watch>({
    type: read.orElse(read.oneOf("watch"), "watch"),
    ref: readCardRef,
  })(value, depth);
}

export interface Unwatch {
  type: "unwatch";
  ref: CardRef;
}

export function readUnwatch(value: unknown, depth = 0): Unwatch {
  return read.shape<Unwatch>({
    type: read.orElse(read.oneOf("unwatch"), "unwatch"),
    ref: readCardRef,
  })(value, depth);
}

export interface Follow {
  type: "follow";
  ref: PanelRef;
}

export function readFollow(value: unknown, depth = 0): Follow {
  return read.shape<Follow>({
    type: read.orElse(read.oneOf("follow"), "follow"),
    ref: readPanelRef,
  })(value, depth);
}

export interface Unfollow {
  type: "unfollow";
  ref: PanelRef;
}

export function readUnfollow(value: unknown, depth = 0): Unfollow {
  return read.shape<Unfollow>({
    type: read.orElse(read.oneOf("unfollow"), "unfollow"),
    ref: readPanelRef,
  })(value, depth);
}

export interface CardUpdate {
  type: "card";
  card: Card;
  /** With `text`, the static forms; sent when the milestone is new */
  html: string | null;
  text: string | null;
  /** The quest folder as a contents path, if under the server's root */
  folder: string | null;
}

export function readCardUpdate(value: unknown, depth = 0): CardUpdate {
  return read.shape<CardUpdate>({
    type: read.orElse(read.oneOf("card"), "card"),
    card: readCard,
    html: read.nullable(read.string),
    text: read.nullable(read.string),
    folder: read.nullable(read.string),
  })(value, depth);
}

export interface CardMissing {
  type: "missing";
  ref: CardRef;
  reason: string;
}

export function readCardMissing(value: unknown, depth = 0): CardMissing {
  return read.shape<CardMissing>({
    type: read.orElse(read.oneOf("missing"), "missing"),
    ref: readCardRef,
    reason: read.string,
  })(value, depth);
}

export interface QuestRow {
  uid: string;
  id: string;
  title: string;
  mode: QuestMode;
  status: QuestPhase;
  badge: Cell;
  reason: string;
  replay: boolean;
  archived: boolean;
  /** The contents paths of those from which the user has sent it cells */
  notebooks: string[];
  /** The user's folder as a contents path, if under the server's root */
  project: string | null;
  /** How many are queued or running */
  jobs: number;
  changed_at: number;
  /** The last event that the user has looked at */
  seen: number;
  unread: boolean;
  /** While the quest waits for the user, a key that names this occasion */
  needs_user: string | null;
}

export function readQuestRow(value: unknown, depth = 0): QuestRow {
  return read.shape<QuestRow>({
    uid: read.string,
    id: read.string,
    title: read.string,
    mode: readQuestMode,
    status: readQuestPhase,
    badge: readCell,
    reason: read.string,
    replay: read.boolean,
    archived: read.boolean,
    notebooks: read.list(read.string),
    project: read.nullable(read.string),
    jobs: read.number,
    changed_at: read.number,
    seen: read.number,
    unread: read.boolean,
    needs_user: read.nullable(read.string),
  })(value, depth);
}

/** The user's quests, the latest first. */
export interface ListUpdate {
  type: "list";
  ref: PanelRef;
  quests: QuestRow[];
  /** How many more are still being read */
  pending: number;
}

export function readListUpdate(value: unknown, depth = 0): ListUpdate {
  return read.shape<ListUpdate>({
    type: read.orElse(read.oneOf("list"), "list"),
    ref: readPanelRef,
    quests: read.list(readQuestRow),
    pending: read.number,
  })(value, depth);
}

export interface Choice {
  label: string;
  consequence: string;
  /** What to send as the `value` of an `answer` action */
  value: string;
}

export function readChoice(value: unknown, depth = 0): Choice {
  return read.shape<Choice>({
    label: read.string,
    consequence: read.string,
    value: read.string,
  })(value, depth);
}

export interface Question {
  id: string;
  kind: "decision" | "approval" | "credential";
  /** Markdown */
  text: string;
  /** A decision's first is the recommended one */
  choices: Choice[];
  /** An approval's exact command or diff, or a credential's name */
  subject: string;
  language: "shell" | "diff";
  /** When the recommended option is taken if nobody has answered */
  decides_at: number | null;
}

export function readQuestion(value: unknown, depth = 0): Question {
  return read.shape<Question>({
    id: read.string,
    kind: read.oneOf("decision", "approval", "credential"),
    text: read.string,
    choices: read.list(readChoice),
    subject: read.string,
    language: read.oneOf("shell", "diff"),
    decides_at: read.nullable(read.number),
  })(value, depth);
}

/** As people type them, such as 8h or 5M. Empty leaves a limit as it is, and `none` lifts it. */
export interface Limits {
  time: string;
  tokens: string;
  cost: string;
  runs: string;
  turns: string;
}

export function readLimits(value: unknown, depth = 0): Limits {
  return read.shape<Limits>({
    time: read.orElse(read.string, ""),
    tokens: read.orElse(read.string, ""),
    cost: read.orElse(read.string, ""),
    runs: read.orElse(read.string, ""),
    turns: read.orElse(read.string, ""),
  })(value, depth);
}

/** Something to which the user has said "Always". */
export interface Allowance {
  permission: Permission;
  /** Completes the sentence: The agent may */
  covers: string;
}

export function readAllowance(value: unknown, depth = 0): Allowance {
  return read.shape<Allowance>({
    permission: readPermission,
    covers: read.string,
  })(value, depth);
}

/** The live edge of a thread. When `seq` has grown, fetch the rest with `thread?after=`. In a replay it can fall. */
export interface MailboxUpdate {
  type: "mailbox";
  ref: PanelRef;
  seq: number;
  title: string;
  mode: QuestMode;
  status: QuestPhase;
  badge: Cell;
  reason: string;
  /** Those of pause, resume and stop that apply now */
  actions: Action[];
  limits: Limits;
  model: string | null;
  allowed: Allowance[];
  /** Whether it is a Copilot that has not been asked anything yet */
  awaits_request: boolean;
  /** The events whose change to a cell the user has undone */
  undone: number[];
  /** Whether it follows the verified workflow */
  verified: boolean;
  /** The messages that the model has not read */
  queued: string[];
  withdrawable: string[];
  questions: Question[];
  /** The reply that the model is writing now, in Markdown */
  draft: string;
  /** A replay's label. Nothing can be sent to a replay */
  replay: string | null;
  player: Player | null;
  /** The quest folder as a contents path, if under the server's root */
  folder: string | null;
}

export function readMailboxUpdate(value: unknown, depth = 0): MailboxUpdate {
  return read.shape<MailboxUpdate>({
    type: read.orElse(read.oneOf("mailbox"), "mailbox"),
    ref: readPanelRef,
    seq: read.number,
    title: read.string,
    mode: readQuestMode,
    status: readQuestPhase,
    badge: readCell,
    reason: read.string,
    actions: read.list(readAction),
    limits: readLimits,
    model: read.nullable(read.string),
    allowed: read.list(readAllowance),
    awaits_request: read.boolean,
    undone: read.list(read.number),
    verified: read.boolean,
    queued: read.list(read.string),
    withdrawable: read.list(read.string),
    questions: read.list(readQuestion),
    draft: read.string,
    replay: read.nullable(read.string),
    player: read.nullable(readPlayer),
    folder: read.nullable(read.string),
  })(value, depth);
}

export interface Node {
  /** With `measured`, the id of an evaluation card */
  id: string;
  /** As it was typed */
  name: string;
  parent: string | null;
  kind: Kind;
  badge: Cell;
  detail: string;
  /** False for an idea or a slice that has not been run */
  measured: boolean;
  /** The ids of its job cards, those of its own code first */
  jobs: string[];
}

export function readNode(value: unknown, depth = 0): Node {
  return read.shape<Node>({
    id: read.string,
    name: read.string,
    parent: read.nullable(read.string),
    kind: readKind,
    badge: readCell,
    detail: read.string,
    measured: read.boolean,
    jobs: read.list(read.string),
  })(value, depth);
}

/** Baselines, ideas and slices, parents first. */
export interface TreeUpdate {
  type: "tree";
  ref: PanelRef;
  nodes: Node[];
}

export function readTreeUpdate(value: unknown, depth = 0): TreeUpdate {
  return read.shape<TreeUpdate>({
    type: read.orElse(read.oneOf("tree"), "tree"),
    ref: readPanelRef,
    nodes: read.list(readNode),
  })(value, depth);
}

export interface PanelMissing {
  type: "panel_missing";
  ref: PanelRef;
  reason: string;
}

export function readPanelMissing(value: unknown, depth = 0): PanelMissing {
  return read.shape<PanelMissing>({
    type: read.orElse(read.oneOf("panel_missing"), "panel_missing"),
    ref: readPanelRef,
    reason: read.string,
  })(value, depth);
}

export interface OpenNotebook {
  path: string;
  /** Its earlier paths, if it was renamed while open */
  former: string[];
  /** Unix time when it was last the current document of a focused window */
  focused_at: number;
  /** The id of its kernel, if it has one */
  kernel: string;
}

export function readOpenNotebook(value: unknown, depth = 0): OpenNotebook {
  return read.shape<OpenNotebook>({
    path: read.string,
    former: read.list(read.string),
    focused_at: read.number,
    kernel: read.orElse(read.string, ""),
  })(value, depth);
}

/** Sent on each connection and each change. The id lasts as long as the page. */
export interface Tab {
  type: "tab";
  id: string;
  notebooks: OpenNotebook[];
}

export function readTab(value: unknown, depth = 0): Tab {
  return read.shape<Tab>({
    type: read.orElse(read.oneOf("tab"), "tab"),
    id: read.string,
    notebooks: read.list(readOpenNotebook),
  })(value, depth);
}

/** Sent to one tab, and again if that tab reconnects. A tab carries out an id once, and repeats its answer. */
export interface NotebookRequest {
  type: "notebook";
  id: string;
  action: "read" | "inspect" | "insert" | "edit" | "run" | "code" | "replace";
  /** The notebook's present or former path */
  path: string;
  /** read: only this one. insert: after this one, or else at the end */
  cell: string;
  cell_type: "code" | "markdown";
  /** The new source. inspect: code to run silently. replace: all cells */
  source: string;
  /** Refuse unless the source is this. replace: a list of each cell's */
  expected: string;
}

export function readNotebookRequest(value: unknown, depth = 0): NotebookRequest {
  return read.shape<NotebookRequest>({
    type: read.orElse(read.oneOf("notebook"), "notebook"),
    id: read.string,
    action: read.oneOf("read", "inspect", "insert", "edit", "run", "code", "replace"),
    path: read.string,
    cell: read.orElse(read.string, ""),
    cell_type: read.orElse(read.oneOf("code", "markdown"), "code"),
    source: read.orElse(read.string, ""),
    expected: read.orElse(read.string, ""),
  })(value, depth);
}

export interface NotebookAnswer {
  type: "notebook_answer";
  id: string;
  /** Why nothing was done */
  refusal: string | null;
  /** JSON: all cells, or the one concerned. code: the whole notebook */
  cells: string;
  /** inspect: what the code printed. code: `saved`, or nothing */
  text: string;
}

export function readNotebookAnswer(value: unknown, depth = 0): NotebookAnswer {
  return read.shape<NotebookAnswer>({
    type: read.orElse(read.oneOf("notebook_answer"), "notebook_answer"),
    id: read.string,
    refusal: read.orElse(read.nullable(read.string), null),
    cells: read.orElse(read.string, "[]"),
    text: read.orElse(read.string, ""),
  })(value, depth);
}

/** Enough to undo it. */
export interface CellChange {
  /** A contents path, if under the server's root */
  notebook: string | null;
  cell: string;
  /** Null if the cell was inserted */
  before: string | null;
  after: string;
  diff: string;
}

export function readCellChange(value: unknown, depth = 0): CellChange {
  return read.shape<CellChange>({
    notebook: read.nullable(read.string),
    cell: read.string,
    before: read.nullable(read.string),
    after: read.string,
    diff: read.string,
  })(value, depth);
}

/** One entry of the thread. Activity is a tool call or its result, and is shown folded. */
export interface Item {
  seq: number;
  id: string;
  at: number;
  role: "user" | "agent" | "runtime" | "controller";
  /** message, progress, milestone, answer, notice, report, edit, activity and others */
  kind: string;
  /** Markdown, except for activity, approvals and the user's own words */
  text: string;
  /** Plain text to show folded: arguments, output, or an approval's subject */
  detail: string;
  failed: boolean;
  reply_to: string | null;
  /** The beginning of the message that this replies to */
  quote: string;
  attachments: string[];
  /** The id of a message that this event withdrew; not shown itself */
  withdraws: string | null;
  /** A quest-relative file that belongs to it */
  file: string | null;
  change: CellChange | null;
}

export function readItem(value: unknown, depth = 0): Item {
  return read.shape<Item>({
    seq: read.number,
    id: read.string,
    at: read.number,
    role: read.oneOf("user", "agent", "runtime", "controller"),
    kind: read.string,
    text: read.string,
    detail: read.string,
    failed: read.boolean,
    reply_to: read.nullable(read.string),
    quote: read.string,
    attachments: read.list(read.string),
    withdraws: read.nullable(read.string),
    file: read.nullable(read.string),
    change: read.nullable(readCellChange),
  })(value, depth);
}

/** `GET api/quests/<uid>/thread?before=` or `?after=`; with neither, the end. It covers events `first` to `last`. */
export interface ThreadPage {
  items: Item[];
  /** Pass as `before` for the page above; there is none if this is 1 */
  first: number;
  /** Pass as `after` for the page below */
  last: number;
}

export function readThreadPage(value: unknown, depth = 0): ThreadPage {
  return read.shape<ThreadPage>({
    items: read.list(readItem),
    first: read.number,
    last: read.number,
  })(value, depth);
}

/** `POST api/quests/<uid>/action` */
export interface ActionRequest {
  action: Action;
  note: string;
}

export function readActionRequest(value: unknown, depth = 0): ActionRequest {
  return read.shape<ActionRequest>({
    action: readAction,
    note: read.orElse(read.string, ""),
  })(value, depth);
}

export interface Download {
  name: string;
  /** A quest-relative file; with none, `text` is the content */
  file: string;
  text: string;
}

export function readDownload(value: unknown, depth = 0): Download {
  return read.shape<Download>({
    name: read.string,
    file: read.orElse(read.string, ""),
    text: read.orElse(read.string, ""),
  })(value, depth);
}

/** The `outcome` in the answer to an action. Its blocks show at the foot of the card. */
export interface Outcome {
  blocks: Block[];
  /** A quest-relative file to open */
  open: string;
  download: Download | null;
}

export function readOutcome(value: unknown, depth = 0): Outcome {
  return read.shape<Outcome>({
    blocks: read.list(readBlock),
    open: read.orElse(read.string, ""),
    download: read.orElse(read.nullable(readDownload), null),
  })(value, depth);
}

/** `GET api/quests/<uid>/log?path=&after=&find=`. It covers the lines from `after` + 1 to `last`. */
export interface LogPage {
  lines: [number, string][];
  after: number;
  last: number;
  total: number;
  /** How many lines a full page has */
  size: number;
  live: boolean;
}

export function readLogPage(value: unknown, depth = 0): LogPage {
  return read.shape<LogPage>({
    lines: read.list(read.pair(read.number, read.string)),
    after: read.number,
    last: read.number,
    total: read.number,
    size: read.number,
    live: read.boolean,
  })(value, depth);
}

/** `GET api/quests/<uid>/preview?path=` */
export interface Preview {
  size: string;
  blocks: Block[];
}

export function readPreview(value: unknown, depth = 0): Preview {
  return read.shape<Preview>({
    size: read.string,
    blocks: read.list(readBlock),
  })(value, depth);
}

export interface SentCell {
  /** A contents path */
  notebook: string;
  /** One cell as nbformat JSON */
  cell: string;
}

export function readSentCell(value: unknown, depth = 0): SentCell {
  return read.shape<SentCell>({
    notebook: read.string,
    cell: read.string,
  })(value, depth);
}

/** `POST api/quests/<uid>/chat` */
export interface Chat {
  text: string;
  source: string;
  client_message_id: string | null;
  reply_to_interaction_id: string | null;
  /** Contents paths */
  files: string[];
  cells: SentCell[];
}

export function readChat(value: unknown, depth = 0): Chat {
  return read.shape<Chat>({
    text: read.string,
    source: read.orElse(read.string, "http"),
    client_message_id: read.orElse(read.nullable(read.string), null),
    reply_to_interaction_id: read.orElse(read.nullable(read.string), null),
    files: read.orElse(read.list(read.string), []),
    cells: read.orElse(read.list(readSentCell), []),
  })(value, depth);
}

/** `POST api/quests/<uid>/settings` */
export interface Adjustment {
  mode: QuestMode | null;
  limits: Limits | null;
  model: string | null;
  base_url: string | null;
  agent: string | null;
  revoke: Permission | null;
  title: string | null;
  archived: boolean | null;
}

export function readAdjustment(value: unknown, depth = 0): Adjustment {
  return read.shape<Adjustment>({
    mode: read.orElse(read.nullable(readQuestMode), null),
    limits: read.orElse(read.nullable(readLimits), null),
    model: read.orElse(read.nullable(read.string), null),
    base_url: read.orElse(read.nullable(read.string), null),
    agent: read.orElse(read.nullable(read.string), null),
    revoke: read.orElse(read.nullable(readPermission), null),
    title: read.orElse(read.nullable(read.string), null),
    archived: read.orElse(read.nullable(read.boolean), null),
  })(value, depth);
}

/** `POST api/quests/<uid>/undone` */
export interface Undone {
  /** The event that changed the cell */
  seq: number;
}

export function readUndone(value: unknown, depth = 0): Undone {
  return read.shape<Undone>({
    seq: read.number,
  })(value, depth);
}

/** `GET api/quests/<uid>/disk`, and the answer to a POST. */
export interface DiskUse {
  /** The quest's folder on the server */
  path: string;
  size: string;
  /** How much cleaning would free */
  freeable: string;
  /** The results whose large files it would delete */
  losers: string[];
}

export function readDiskUse(value: unknown, depth = 0): DiskUse {
  return read.shape<DiskUse>({
    path: read.string,
    size: read.string,
    freeable: read.string,
    losers: read.list(read.string),
  })(value, depth);
}

/** `POST api/quests/<uid>/disk` */
export interface Cleaning {
  /** Those that the user has agreed to */
  losers: string[];
}

export function readCleaning(value: unknown, depth = 0): Cleaning {
  return read.shape<Cleaning>({
    losers: read.list(read.string),
  })(value, depth);
}

/** `POST api/quests/<uid>/delete` */
export interface Deletion {
  /** The folder that the user has agreed to. A copy of a quest has the same uid */
  path: string;
}

export function readDeletion(value: unknown, depth = 0): Deletion {
  return read.shape<Deletion>({
    path: read.string,
  })(value, depth);
}

/** `POST api/quests/<uid>/credential` */
export interface Credential {
  question: string;
  value: string;
}

export function readCredential(value: unknown, depth = 0): Credential {
  return read.shape<Credential>({
    question: read.string,
    value: read.string,
  })(value, depth);
}

/** `POST api/quests/<uid>/seen` */
export interface Seen {
  seq: number;
}

export function readSeen(value: unknown, depth = 0): Seen {
  return read.shape<Seen>({
    seq: read.number,
  })(value, depth);
}

export interface StartupContract {
  workspace_mode: QuestMode;
  workflow: string;
  baseline: string;
  references: string;
  constraints: string;
  paper: boolean;
}

export function readStartupContract(value: unknown, depth = 0): StartupContract {
  return read.shape<StartupContract>({
    workspace_mode: read.orElse(readQuestMode, "copilot"),
    workflow: read.orElse(read.string, "standard"),
    baseline: read.orElse(read.string, ""),
    references: read.orElse(read.string, ""),
    constraints: read.orElse(read.string, ""),
    paper: read.orElse(read.boolean, false),
  })(value, depth);
}

/** `POST api/quests`, which answers `{ok, snapshot: {uid, ...}}`. */
export interface NewQuest {
  goal: string;
  title: string | null;
  quest_id: string | null;
  startup_contract: StartupContract | null;
  /** A contents path */
  folder: string;
  /** The kernelspec whose interpreter runs the jobs */
  kernel: string | null;
  model: string | null;
  base_url: string | null;
  agent: string | null;
  limits: Limits | null;
}

export function readNewQuest(value: unknown, depth = 0): NewQuest {
  return read.shape<NewQuest>({
    goal: read.string,
    title: read.orElse(read.nullable(read.string), null),
    quest_id: read.orElse(read.nullable(read.string), null),
    startup_contract: read.orElse(read.nullable(readStartupContract), null),
    folder: read.orElse(read.string, ""),
    kernel: read.orElse(read.nullable(read.string), null),
    model: read.orElse(read.nullable(read.string), null),
    base_url: read.orElse(read.nullable(read.string), null),
    agent: read.orElse(read.nullable(read.string), null),
    limits: read.orElse(read.nullable(readLimits), null),
  })(value, depth);
}

/** `POST api/ds/jobs` runs a cell's source as a job of the folder's quest, and answers with a CardUpdate. */
export interface CellJob {
  source: string;
  folder: string;
  kernel: string | null;
}

export function readCellJob(value: unknown, depth = 0): CellJob {
  return read.shape<CellJob>({
    source: read.string,
    folder: read.string,
    kernel: read.orElse(read.nullable(read.string), null),
  })(value, depth);
}

export interface TaskOffer {
  name: string;
  goal: string;
  reference: string;
  /** Whether it is a folder of the user's, whose commands they must be shown */
  own: boolean;
  /** All that its baseline runs */
  commands: string[];
  /** Changes with anything that the task says */
  digest: string;
  /** The contents path of the user's own task, or of a project yet to be written */
  folder: string;
  /** The uid of the latest quest on it */
  quest: string | null;
}

export function readTaskOffer(value: unknown, depth = 0): TaskOffer {
  return read.shape<TaskOffer>({
    name: read.string,
    goal: read.string,
    reference: read.string,
    own: read.boolean,
    commands: read.list(read.string),
    digest: read.string,
    folder: read.string,
    quest: read.nullable(read.string),
  })(value, depth);
}

/** `GET api/ds/tasks?folder=` */
export interface TaskList {
  tasks: TaskOffer[];
  /** Why the folder's own task.yaml is no task */
  problem: string;
}

export function readTaskList(value: unknown, depth = 0): TaskList {
  return read.shape<TaskList>({
    tasks: read.list(readTaskOffer),
    problem: read.string,
  })(value, depth);
}

/** `POST api/ds/tasks` takes an offer as it was shown, and answers like `api/quests`. Twice, it starts one quest. */
export interface TaskStart {
  name: string;
  own: boolean;
  digest: string;
  folder: string;
  quest: string | null;
  kernel: string | null;
}

export function readTaskStart(value: unknown, depth = 0): TaskStart {
  return read.shape<TaskStart>({
    name: read.string,
    own: read.orElse(read.boolean, false),
    digest: read.string,
    folder: read.string,
    quest: read.orElse(read.nullable(read.string), null),
    kernel: read.orElse(read.nullable(read.string), null),
  })(value, depth);
}

export interface InstalledAgent {
  name: string;
  title: string;
}

export function readInstalledAgent(value: unknown, depth = 0): InstalledAgent {
  return read.shape<InstalledAgent>({
    name: read.string,
    title: read.string,
  })(value, depth);
}

/** `GET api/ds/setup`, and the answer to a POST. */
export interface Setup {
  /** What a new quest would use; null until one is set up */
  model: string | null;
  base_url: string | null;
  /** Set if that is an outside agent */
  agent: string | null;
  agents: InstalledAgent[];
  /** The keys that can be stored */
  key_names: string[];
  workflows: string[];
  autonomous_limits: Limits;
  /** The same, with an outside agent */
  agent_limits: Limits;
}

export function readSetup(value: unknown, depth = 0): Setup {
  return read.shape<Setup>({
    model: read.nullable(read.string),
    base_url: read.nullable(read.string),
    agent: read.nullable(read.string),
    agents: read.list(readInstalledAgent),
    key_names: read.list(read.string),
    workflows: read.list(read.string),
    autonomous_limits: readLimits,
    agent_limits: readLimits,
  })(value, depth);
}

/** `POST api/ds/setup` stores what is given. */
export interface SetupChange {
  model: string | null;
  base_url: string | null;
  key_name: string | null;
  key: string | null;
  agent: string | null;
}

export function readSetupChange(value: unknown, depth = 0): SetupChange {
  return read.shape<SetupChange>({
    model: read.orElse(read.nullable(read.string), null),
    base_url: read.orElse(read.nullable(read.string), null),
    key_name: read.orElse(read.nullable(read.string), null),
    key: read.orElse(read.nullable(read.string), null),
    agent: read.orElse(read.nullable(read.string), null),
  })(value, depth);
}
