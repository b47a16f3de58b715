import type { Cell } from '@jupyterlab/cells';
import { PathExt } from '@jupyterlab/coreutils';
import type { NotebookPanel } from '@jupyterlab/notebook';

import type { Attachment } from '../mailbox/draft';
import type { OpenNotebooks } from './open';
import { slimCell } from './slim';

/** The cell is sent as it is when the message goes, or as it is now if it is gone by then. */
export function cellAttachment(notebooks: OpenNotebooks, panel: NotebookPanel, chosen: Cell): Attachment {
  const { widgets } = panel.content;
  const { id } = chosen.model;
  const attached = chosen.model.toJSON();
  const path = notebooks.pathOf(panel);
  return {
    key: `${path} ${id}`,
    label: `${PathExt.basename(path)}, cell ${widgets.indexOf(chosen) + 1}`,
    cell: bytes => {
      const now = panel.isDisposed ? undefined : widgets.find(cell => cell.model.id === id);
      return { notebook: now ? notebooks.pathOf(panel) : path, cell: slimCell(now?.model.toJSON() ?? attached, bytes) };
    }
  };
}
