import type { JupyterFrontEnd } from '@jupyterlab/application';
import { PathExt } from '@jupyterlab/coreutils';
import type { IDocumentManager } from '@jupyterlab/docmanager';
import { FileDialog, type IDefaultFileBrowser } from '@jupyterlab/filebrowser';
import type { INotebookTracker } from '@jupyterlab/notebook';
import type { IRenderMimeRegistry } from '@jupyterlab/rendermime';

import { Markdown } from '../markdown/render';
import { cellAttachment } from '../notebook/attach';
import { undoChange } from '../notebook/edits';
import type { OpenNotebooks } from '../notebook/open';
import { placeOf } from '../notebook/place';
import type { Place, SidebarHost } from '../sidebar/model';
import { Command } from './commands';

export const SIDEBAR_ID = 'ds-jupyter-sidebar';

export interface Surroundings {
  app: JupyterFrontEnd;
  rendermime: IRenderMimeRegistry;
  notebooks: OpenNotebooks | null;
  tracker: INotebookTracker | null;
  browser: IDefaultFileBrowser | null;
  documents: IDocumentManager | null;
}

export function sidebarHost({ app, rendermime, notebooks, tracker, browser, documents }: Surroundings): SidebarHost {
  const { contents } = app.serviceManager;

  function place(): Place {
    const panel = tracker?.currentWidget;
    if (notebooks && panel?.isVisible) return placeOf(notebooks, panel);
    return { folder: contents.localPath(browser?.model.path ?? ''), kernel: null };
  }

  return {
    markdown: new Markdown(rendermime),
    place,
    reveal: () => app.shell.activateById(SIDEBAR_ID),
    openQuestView: uid => void app.commands.execute(Command.openQuest, { uid }),
    undo: notebooks && (async change => undoChange(await notebooks.open(change.notebook ?? ''), change)),
    activeCell:
      notebooks &&
      (() => {
        const panel = tracker?.currentWidget;
        return panel?.content.activeCell ? cellAttachment(notebooks, panel, panel.content.activeCell) : null;
      }),
    chooseFiles:
      documents &&
      (async () => {
        const options = { manager: documents, title: 'Attach files', defaultPath: place().folder };
        const { value } = await FileDialog.getOpenFiles(options);
        // With nothing selected, the dialog gives the folder that it shows.
        const paths = (value ?? []).filter(each => each.type !== 'directory').map(each => contents.localPath(each.path));
        return paths.map(file => ({ key: file, label: PathExt.basename(file), file }));
      })
  };
}
