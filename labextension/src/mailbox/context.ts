import { createContext, useContext } from 'react';

import type { Api } from '../client/api';
import type { Markdown } from '../markdown/render';
import type { CellChange } from '../wire';
import type { Attachment, Draft } from './draft';

/** What a mailbox needs from the application. A part is null where the application lacks it. */
export interface MailboxHost {
  markdown: Markdown;
  /** Rejects, with the reason, if it does nothing. */
  undo: ((change: CellChange) => Promise<void>) | null;
  /** Gives null if no notebook is open. */
  activeCell: (() => Attachment | null) | null;
  chooseFiles: (() => Promise<Attachment[]>) | null;
}

export interface Mailbox extends MailboxHost {
  api: Api;
  quest: string;
  /** Null for a replay, to which nothing can be sent. */
  draft: Draft | null;
}

export const MailboxContext = createContext<Mailbox | null>(null);

export function useMailbox(): Mailbox {
  const mailbox = useContext(MailboxContext);
  if (mailbox === null) throw new Error('This is only drawn inside a mailbox.');
  return mailbox;
}
