import { ILabShell, ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, WidgetTracker } from '@jupyterlab/apputils';

import { ISidebar, type Sidebar } from '../sidebar/model';
import { QuestView } from '../view/widget';
import { CATEGORY, Command } from './commands';

export const questView: JupyterFrontEndPlugin<void> = {
  id: 'ds-jupyter:quest-view',
  description: 'Shows what a quest has found, on one screen.',
  autoStart: true,
  requires: [ISidebar],
  optional: [ILabShell, ILayoutRestorer, ICommandPalette],
  activate: (
    app,
    sidebar: Sidebar,
    labShell: ILabShell | null,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null
  ) => {
    const tracker = new WidgetTracker<QuestView>({ namespace: 'ds-jupyter-quest' });

    function create(uid: string): QuestView {
      // Notebook's main area holds one document and no more. There the view takes the right panel, one at a time.
      if (!labShell) tracker.forEach(other => other.dispose());
      const view = new QuestView(sidebar.quests, uid, () => sidebar.showQuest(uid));
      app.shell.add(view, labShell ? 'main' : 'right');
      void tracker.add(view);
      return view;
    }

    const uidOf = ({ uid }: { uid?: unknown }) => (typeof uid === 'string' ? uid : sidebar.chosen?.uid);
    app.commands.addCommand(Command.openQuest, {
      label: 'Open Quest View',
      isEnabled: args => uidOf(args) !== undefined,
      execute: args => {
        const uid = uidOf(args);
        if (uid !== undefined) app.shell.activateById((tracker.find(view => view.uid === uid) ?? create(uid)).id);
      }
    });
    palette?.addItem({ command: Command.openQuest, category: CATEGORY });
    if (labShell) {
      void restorer?.restore(tracker, { command: Command.openQuest, args: ({ uid }) => ({ uid }), name: ({ uid }) => uid });
    }
  }
};
