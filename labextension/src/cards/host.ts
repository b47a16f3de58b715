import { PathExt } from '@jupyterlab/coreutils';
import { createContext } from 'react';

import { explain } from '../parts/attempt';
import type { Action, ActionRequest } from '../wire';

/** What a card needs from the application around it. */
export interface CardHost {
  act: (quest: string, request: ActionRequest) => Promise<unknown>;
  open: (path: string) => Promise<unknown>;
}

/** What the blocks of a card can do. Failures show on the card, so nothing here rejects. */
export interface Controls {
  /** Resolves to whether the server accepted the action. */
  act: (action: Action, note: string) => Promise<boolean>;
  /** Null when the quest's folder is outside the server's root. */
  open: ((file: string) => void) | null;
}

/** Null unless the blocks came from the server, so a forged payload has nothing to put behind a button. */
export const ControlsContext = createContext<Controls | null>(null);

export function controlsFor(
  quest: string,
  folder: string | null,
  host: CardHost,
  report: (failure: string) => void
): Controls {
  async function attempt(what: string, work: Promise<unknown>): Promise<boolean> {
    report('');
    try {
      await work;
      return true;
    } catch (error) {
      report(`${what} failed. ${explain(error)}`);
      return false;
    }
  }
  return {
    act: (action, note) => attempt(`“${action.label}”`, host.act(quest, { action, note })),
    open:
      folder === null ? null : file => void attempt(`Opening ${file}`, host.open(PathExt.join(folder, file)))
  };
}
