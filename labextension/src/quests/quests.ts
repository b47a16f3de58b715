import { Token } from '@lumino/coreutils';

import type { Connection } from '../client/connection';
import type { PanelState } from '../client/panels';
import { Draft } from '../mailbox/draft';
import { Value } from '../parts/value';
import type { QuestRow } from '../wire';

/** For this long, a look at the thread and the opening of the quest view are one visit. */
const VISIT_MS = 10 * 60_000;

interface Visit {
  /** The last event that the user had seen before it. */
  since: number;
  began: number;
}

/** The user's quests, and what this page keeps for each: the unsent message and the visit under way. */
export class Quests {
  readonly list = new Value<PanelState<'list'>>({ update: null, problem: '' });

  private readonly drafts = new Map<string, Draft>();
  private readonly visits = new Map<string, Visit>();

  constructor(readonly connection: Connection) {
    connection.panels.follow('list', '', state => this.list.set(state));
  }

  row(uid: string): QuestRow | undefined {
    return this.list.get().update?.quests.find(row => row.uid === uid);
  }

  /** Resolves once the list has a quest that was just started. */
  listed(uid: string): Promise<void> {
    return this.until(() => this.row(uid) !== undefined);
  }

  /** Resolves once the server is no longer in the middle of reading the list. */
  settled(): Promise<void> {
    return this.until(() => !this.list.get().update?.pending || this.list.get().problem !== '');
  }

  draft(uid: string): Draft {
    const draft = this.drafts.get(uid) ?? new Draft(this.connection.api, uid);
    this.drafts.set(uid, draft);
    return draft;
  }

  /** Where the user's news begins: a glance at the thread just now must not empty the summary of the night. */
  lastLook(row: QuestRow): number {
    return this.visitTo(row.uid)?.since ?? row.seen;
  }

  endVisit(uid: string): void {
    this.visits.delete(uid);
  }

  async markSeen(uid: string, seq: number): Promise<void> {
    const row = this.row(uid);
    if (row && (row.replay || seq <= row.seen)) return;
    if (!this.visitTo(uid)) this.visits.set(uid, { since: row?.seen ?? 0, began: Date.now() });
    await this.connection.api.markSeen(uid, { seq });
  }

  private until(holds: () => boolean): Promise<void> {
    return new Promise(resolve => {
      const check = () => {
        if (!holds()) return;
        unsubscribe();
        resolve();
      };
      const unsubscribe = this.list.subscribe(check);
      check();
    });
  }

  private visitTo(uid: string): Visit | undefined {
    const visit = this.visits.get(uid);
    return visit && Date.now() - visit.began < VISIT_MS ? visit : undefined;
  }
}

export const IQuests = new Token<Quests>('ds-jupyter:IQuests', "The user's quests.");
