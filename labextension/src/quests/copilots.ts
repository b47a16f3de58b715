import { PathExt } from '@jupyterlab/coreutils';

import type { Place } from '../sidebar/model';
import type { QuestRow } from '../wire';
import type { Quests } from './quests';

/** Finds or starts the Copilot quest of a notebook. */
export class Copilots {
  /** By the notebook's path, those that are not in the list yet. A second press meanwhile gets the same. */
  private readonly starting = new Map<string, Promise<string>>();

  constructor(private readonly quests: Quests) {}

  /** A request must not restart a quest that is over, nor reach one that works by itself or for another notebook. */
  async of(path: string, place: Place, shown: QuestRow | undefined): Promise<string> {
    await this.quests.settled();
    const goal = `Help with ${PathExt.basename(path)}`;
    const isFree = (row: QuestRow) =>
      row.project === place.folder && row.notebooks.length === 0 && (row.uid === shown?.uid || row.title === goal);
    const open = (this.quests.list.get().update?.quests ?? []).filter(isOpenCopilot);
    const fitting = open.filter(row => row.notebooks.includes(path) || isFree(row));
    const found = fitting.find(row => row.uid === shown?.uid) ?? fitting[0];
    return found?.uid ?? this.starting.get(path) ?? this.start(path, goal, place);
  }

  private start(path: string, goal: string, place: Place): Promise<string> {
    const started = this.quests.connection.api.start({ goal, ...place });
    const forget = () => this.starting.delete(path);
    this.starting.set(path, started);
    started.then(uid => this.quests.listed(uid)).then(forget, forget);
    return started;
  }
}

function isOpenCopilot({ mode, status, replay, archived }: QuestRow): boolean {
  return mode === 'copilot' && !replay && !archived && !['completed', 'stopped', 'unreadable'].includes(status);
}
