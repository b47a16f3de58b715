import { Notification } from '@jupyterlab/apputils';

import type { QuestRow } from '../wire';
import type { Quests } from './quests';

/** JupyterLab cuts a longer message. */
const MOST_CHARACTERS = 140;
const TITLE_CHARACTERS = 40;

/** Notifies once each time that a quest needs the user, and takes that back when it no longer does. */
export function notifyOfNeeds(quests: Quests, wanted: (row: QuestRow) => boolean, show: (uid: string) => void): void {
  /** Each open occasion, with its notification if it had one. */
  const known = new Map<string, string | null>();

  function notify(row: QuestRow): string {
    const text = shorten(`“${shorten(row.title, TITLE_CHARACTERS)}” needs you: ${row.reason}`, MOST_CHARACTERS);
    return Notification.warning(text, { autoClose: 30_000, actions: [{ label: 'Show', callback: () => show(row.uid) }] });
  }

  function compare(): void {
    const rows = quests.list.get().update?.quests;
    if (!rows) return;
    const open = new Map(rows.flatMap(row => (row.needs_user === null ? [] : [[`${row.uid} ${row.needs_user}`, row]])));
    for (const [occasion, id] of known) {
      if (open.has(occasion)) continue;
      known.delete(occasion);
      if (id !== null) Notification.dismiss(id);
    }
    for (const [occasion, row] of open) {
      if (!known.has(occasion)) known.set(occasion, wanted(row) ? notify(row) : null);
    }
  }

  quests.list.subscribe(compare);
  compare();
}

function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
