import { ILayoutRestorer, type JupyterFrontEnd, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { IDefaultFileBrowser } from '@jupyterlab/filebrowser';
import { ILauncher } from '@jupyterlab/launcher';
import { INotebookTracker } from '@jupyterlab/notebook';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { IStateDB } from '@jupyterlab/statedb';

import { IOpenNotebooks, type OpenNotebooks } from '../notebook/open';
import { questIcon } from '../parts/icons';
import { userIsHere } from '../quests/looking';
import { notifyOfNeeds } from '../quests/notifications';
import { IQuests, type Quests } from '../quests/quests';
import { ISidebar, Sidebar } from '../sidebar/model';
import { SidebarWidget } from '../sidebar/widget';
import type { QuestRow } from '../wire';
import { CATEGORY, Command, reporting } from './commands';
import { SIDEBAR_ID, sidebarHost } from './sidebar-host';

const PLUGIN_ID = 'ds-jupyter:sidebar';
/** After the table of contents, and before the extension manager. */
const RANK = 500;
const CHOSEN_KEY = `${PLUGIN_ID}:chosen`;

export const sidebar: JupyterFrontEndPlugin<Sidebar> = {
  id: PLUGIN_ID,
  description: 'The sidebar from which quests are started, read and steered.',
  autoStart: true,
  requires: [IQuests, IRenderMimeRegistry],
  optional: [
    IOpenNotebooks,
    INotebookTracker,
    IDefaultFileBrowser,
    IDocumentManager,
    ILayoutRestorer,
    IStateDB,
    ISettingRegistry,
    ICommandPalette,
    ILauncher
  ],
  provides: ISidebar,
  activate: (
    app,
    quests: Quests,
    rendermime: IRenderMimeRegistry,
    notebooks: OpenNotebooks | null,
    tracker: INotebookTracker | null,
    browser: IDefaultFileBrowser | null,
    documents: IDocumentManager | null,
    restorer: ILayoutRestorer | null,
    state: IStateDB | null,
    registry: ISettingRegistry | null,
    palette: ICommandPalette | null,
    launcher: ILauncher | null
  ) => {
    const model = new Sidebar(quests, sidebarHost({ app, rendermime, notebooks, tracker, browser, documents }));
    const widget = new SidebarWidget(model);
    widget.id = SIDEBAR_ID;
    widget.title.icon = questIcon;
    widget.title.caption = 'Quests';
    widget.node.setAttribute('role', 'region');
    widget.node.setAttribute('aria-label', 'Quests');
    app.shell.add(widget, 'left', { rank: RANK });
    restorer?.add(widget, SIDEBAR_ID);

    for (const command of addCommands(app, model)) palette?.addItem({ command, category: CATEGORY });
    launcher?.add({ command: Command.newQuest, args: { isLauncher: true }, category: 'Other', rank: 0 });
    if (state) rememberChosen(model, state).catch(console.warn);
    applySettings(app, model, registry).catch(console.warn);
    return model;
  }
};

/** Returns their ids. */
function addCommands({ commands }: JupyterFrontEnd, model: Sidebar): string[] {
  commands.addCommand(Command.showSidebar, {
    label: 'Show Quests',
    execute: ({ uid }) => (typeof uid === 'string' ? model.showQuest(uid) : model.host.reveal())
  });
  commands.addCommand(Command.newQuest, {
    label: ({ isLauncher }) => (isLauncher ? 'Quest' : 'New Quest…'),
    caption: 'Give the research agent a goal',
    icon: ({ isLauncher }) => (isLauncher ? questIcon : undefined),
    execute: () => model.show({ name: 'new' })
  });
  commands.addCommand(Command.startTask, { label: 'Start a Task…', execute: () => model.show({ name: 'tasks' }) });
  commands.addCommand(Command.setUpModel, { label: 'Set Up a Model…', execute: () => model.show({ name: 'setup' }) });

  for (const [verb, label] of [['pause', 'Pause Quest'], ['resume', 'Resume Quest'], ['stop', 'Stop Quest']] as const) {
    const action = { label, verb, target: '', value: '', primary: false };
    commands.addCommand(Command[verb], {
      label,
      caption: 'Acts on the quest that the sidebar shows',
      isEnabled: () => model.chosen?.replay === false,
      execute: () => {
        const uid = model.chosen?.uid;
        return uid && reporting(label, () => model.quests.connection.host.act(uid, { action, note: '' }));
      }
    });
  }
  const pages = [Command.showSidebar, Command.newQuest, Command.startTask, Command.setUpModel];
  return [...pages, Command.pause, Command.resume, Command.stop];
}

async function rememberChosen({ page }: Sidebar, state: IStateDB): Promise<void> {
  const uid = await state.fetch(CHOSEN_KEY);
  if (typeof uid === 'string' && uid && page.get().name === 'list') page.set({ name: 'quest', uid, tab: 'Chat' });
  page.subscribe(() => {
    const now = page.get();
    void state.save(CHOSEN_KEY, now.name === 'quest' ? now.uid : '');
  });
}

async function applySettings(app: JupyterFrontEnd, model: Sidebar, registry: ISettingRegistry | null): Promise<void> {
  let settings: ISettingRegistry.ISettings | undefined = undefined;
  const inView = (row: QuestRow) => model.visible.get() && model.chosen === row && document.hasFocus() && userIsHere();
  const wanted = (row: QuestRow) => settings?.composite.notifications !== false && !inView(row);
  notifyOfNeeds(model.quests, wanted, uid => model.showQuest(uid));

  settings = await registry?.load(PLUGIN_ID);
  await app.restored;
  if (settings?.composite.showOnStart === true) model.host.reveal();
}
