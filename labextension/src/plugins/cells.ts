import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import type { ICodeCellModel } from '@jupyterlab/cells';
import { PathExt } from '@jupyterlab/coreutils';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';

import { savedBundle } from '../cards/saved';
import { cellAttachment } from '../notebook/attach';
import { IOpenNotebooks, type OpenNotebooks } from '../notebook/open';
import { placeOf } from '../notebook/place';
import { questIcon } from '../parts/icons';
import { ISidebar, type Sidebar } from '../sidebar/model';
import { CATEGORY, Command, reporting } from './commands';

const FIX_REQUEST = 'This cell raised an error. Find the cause and fix it.';

/** None of these runs anything in the kernel, so they work where it lacks ds_jupyter. schema/cells.json places them. */
export const cells: JupyterFrontEndPlugin<void> = {
  id: 'ds-jupyter:cells',
  description: 'Ask about a cell, have its error fixed, or run it as a background job.',
  autoStart: true,
  requires: [ISidebar, IOpenNotebooks, INotebookTracker],
  optional: [ICommandPalette],
  activate: (
    { commands },
    sidebar: Sidebar,
    notebooks: OpenNotebooks,
    tracker: INotebookTracker,
    palette: ICommandPalette | null
  ) => {
    const { api } = sidebar.quests.connection;
    let starting: Promise<string> | null = null;

    /** The quest that the sidebar shows, or else a new one. A second press meanwhile gets the same. */
    function questFor(panel: NotebookPanel): Promise<string> {
      const page = sidebar.page.get();
      // A quest that has just been started may not be in the list yet.
      if (page.name === 'quest' && !sidebar.chosen?.replay) return Promise.resolve(page.uid);
      const goal = `Help with ${PathExt.basename(notebooks.pathOf(panel))}`;
      return (starting ??= api.start({ goal, ...placeOf(notebooks, panel) }).finally(() => (starting = null)));
    }

    async function ask(panel: NotebookPanel): Promise<void> {
      const cell = cellAttachment(notebooks, panel);
      if (!cell) return;
      const uid = await questFor(panel);
      sidebar.quests.draft(uid).attach(cell);
      sidebar.writeTo(uid);
    }

    async function fix(panel: NotebookPanel): Promise<void> {
      const cell = cellAttachment(notebooks, panel);
      if (!cell) return;
      const uid = await questFor(panel);
      sidebar.showQuest(uid);
      await sidebar.quests.draft(uid).sendAside(FIX_REQUEST, cell);
    }

    async function runAsJob(panel: NotebookPanel): Promise<void> {
      const cell = codeCell();
      if (!cell) return;
      const { card, html, text } = await api.runJob({ source: cell.sharedModel.getSource(), ...placeOf(notebooks, panel) });
      // Moving a cell gives it a new model.
      const now = panel.content.widgets.find(each => each.model.id === cell.id)?.model;
      if (now?.type !== 'code') return;
      const data = savedBundle({ card, html: html ?? '', text: text ?? '' });
      (now as ICodeCellModel).clearExecution();
      (now as ICodeCellModel).outputs.add({ output_type: 'display_data', data, metadata: {} });
    }

    function codeCell(): ICodeCellModel | null {
      const model = tracker.currentWidget?.content.activeCell?.model;
      return model?.type === 'code' ? (model as ICodeCellModel) : null;
    }

    function add(command: string, label: string, applies: () => boolean, work: (panel: NotebookPanel) => Promise<void>) {
      commands.addCommand(command, {
        label,
        caption: label,
        icon: ({ toolbar }) => (toolbar ? questIcon : undefined),
        isEnabled: applies,
        isVisible: ({ isPalette }) => Boolean(isPalette) || command === Command.askAboutCell || applies(),
        execute: () => {
          const panel = tracker.currentWidget;
          return panel && applies() ? reporting(label, () => work(panel)) : undefined;
        }
      });
      palette?.addItem({ command, category: CATEGORY, args: { isPalette: true } });
    }

    const hasError = () => codeCell()?.sharedModel.getOutputs().some(output => output.output_type === 'error') ?? false;
    add(Command.askAboutCell, 'Ask About This Cell', () => tracker.currentWidget !== null, ask);
    add(Command.fixError, 'Fix This Error', hasError, fix);
    add(Command.runAsJob, 'Run as Background Job', () => Boolean(codeCell()?.sharedModel.getSource().trim()), runAsJob);
    tracker.currentChanged.connect(() => commands.notifyCommandChanged(Command.askAboutCell));
  }
};
