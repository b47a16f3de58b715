import { PathExt } from '@jupyterlab/coreutils';
import type { NotebookPanel } from '@jupyterlab/notebook';

import type { Attachment } from '../mailbox/draft';
import type { OpenNotebooks } from './open';
import { slimCell } from './slim';

/** The active cell. It is sent as it is when the message goes, or as it is now if it is gone by then. */
export function cellAttachment(notebooks: OpenNotebooks, panel: NotebookPanel): Attachment | null {
  const { activeCell, activeCellIndex, widgets } = panel.content;
  if (!activeCell) return null;
  const { id } = activeCell.model;
  const attached = activeCell.model.toJSON();
  const path = notebooks.pathOf(panel);
  return {
    key: `${path} ${id}`,
    label: `${PathExt.basename(path)}, cell ${activeCellIndex + 1}`,
    cell: bytes => {
      const now = panel.isDisposed ? undefined : widgets.find(cell => cell.model.id === id);
      return { notebook: now ? notebooks.pathOf(panel) : path, cell: slimCell(now?.model.toJSON() ?? attached, bytes) };
    }
  };
}
