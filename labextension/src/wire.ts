// Generated from ds_jupyter/views/wire.py by `make wire`. Do not edit.

import * as read from './read';

export const CARD_MIME = "application/vnd.ds-jupyter.card+json";

export type Tone = "neutral" | "active" | "good" | "warn" | "bad";

export function readTone(value: unknown, depth = 0): Tone {
  return read.oneOf("neutral", "active", "good", "warn", "bad")(value, depth);
}

export type Block = Text | Facts | Bars | Code | Pictures | Table | Thread | Actions | Section;

export function readBlock(value: unknown, depth = 0): Block {
  return read.tagged<Text | Facts | Bars | Code | Pictures | Table | Thread | Actions | Section>({
    text: readText,
    facts: readFacts,
    bars: readBars,
    code: readCode,
    pictures: readPictures,
    table: readTable,
    thread: readThread,
    actions: readActions,
    section: readSection,
  })(value, depth);
}

export type ClientMessage = Watch | Unwatch;

export function readClientMessage(value: unknown, depth = 0): ClientMessage {
  return read.tagged<Watch | Unwatch>({
    watch: readWatch,
    unwatch: readUnwatch,
  })(value, depth);
}

export type ServerMessage = CardUpdate | CardMissing;

export function readServerMessage(value: unknown, depth = 0): ServerMessage {
  return read.tagged<CardUpdate | CardMissing>({
    card: readCardUpdate,
    missing: readCardMissing,
  })(value, depth);
}

/** Names a card without a path, so that a saved notebook holds none and survives a move. */
export interface CardRef {
  /** The quest's uid */
  quest: string;
  kind: "quest" | "job" | "evaluation" | "results";
  id: string;
}

export function readCardRef(value: unknown, depth = 0): CardRef {
  return read.shape<CardRef>({
    quest: read.string,
    kind: read.oneOf("quest", "job", "evaluation", "results"),
    id: read.orElse(read.string, ""),
  })(value, depth);
}

export interface Text {
  type: "text";
  text: string;
  style: "plain" | "lead" | "muted" | "notice";
  tone: Tone;
}

export function readText(value: unknown, depth = 0): Text {
  return read.shape<Text>({
    type: read.orElse(read.oneOf("text"), "text"),
    text: read.string,
    style: read.orElse(read.oneOf("plain", "lead", "muted", "notice"), "plain"),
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
  language: "log" | "shell" | "diff";
}

export function readCode(value: unknown, depth = 0): Code {
  return read.shape<Code>({
    type: read.orElse(read.oneOf("code"), "code"),
    text: read.string,
    language: read.orElse(read.oneOf("log", "shell", "diff"), "log"),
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
}

export function readCell(value: unknown, depth = 0): Cell {
  return read.shape<Cell>({
    text: read.string,
    tone: read.orElse(read.nullable(readTone), null),
    file: read.orElse(read.nullable(read.string), null),
  })(value, depth);
}

export interface Table {
  type: "table";
  columns: string[];
  rows: Cell[][];
}

export function readTable(value: unknown, depth = 0): Table {
  return read.shape<Table>({
    type: read.orElse(read.oneOf("table"), "table"),
    columns: read.list(read.string),
    rows: read.list(read.list(readCell)),
  })(value, depth);
}

export interface Remark {
  role: "user" | "agent" | "runtime";
  text: string;
  /** Such as queued, read or writing */
  mark: string;
}

export function readRemark(value: unknown, depth = 0): Remark {
  return read.shape<Remark>({
    role: read.oneOf("user", "agent", "runtime"),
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
  verb: "pause" | "resume" | "stop" | "kill" | "answer";
  /** The job to kill or the question to answer */
  target: string;
  /** The answer */
  value: string;
  primary: boolean;
}

export function readAction(value: unknown, depth = 0): Action {
  return read.shape<Action>({
    label: read.string,
    verb: read.oneOf("pause", "resume", "stop", "kill", "answer"),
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

/** The body of `POST api/quests/<uid>/action`. */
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
