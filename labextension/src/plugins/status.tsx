import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { IStatusBar } from '@jupyterlab/statusbar';
import { ReactWidget } from '@jupyterlab/ui-components';
import * as React from 'react';

import { StatusItem } from '../quests/status';
import { ISidebar, type Sidebar } from '../sidebar/model';

const PLUGIN_ID = 'ds-jupyter:status';

export const status: JupyterFrontEndPlugin<void> = {
  id: PLUGIN_ID,
  description: 'Says in the status bar which quests are working, and which need the user.',
  autoStart: true,
  requires: [ISidebar],
  optional: [IStatusBar],
  activate: (_, sidebar: Sidebar, bar: IStatusBar | null) => {
    const show = (uid?: string) => (uid ? sidebar.showQuest(uid) : sidebar.host.reveal());
    const item = ReactWidget.create(<StatusItem quests={sidebar.quests} show={show} />);
    bar?.registerStatusItem(PLUGIN_ID, { item, align: 'left', rank: 10 });
  }
};
