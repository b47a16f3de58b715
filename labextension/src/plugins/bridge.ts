import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { INotebookCellExecutor, INotebookTracker } from '@jupyterlab/notebook';

import { type Connection, IConnection } from '../client/connection';
import { Bridge } from '../notebook/bridge';
import { IOpenNotebooks, OpenNotebooks } from '../notebook/open';

export const bridge: JupyterFrontEndPlugin<OpenNotebooks> = {
  id: 'ds-jupyter:bridge',
  description: 'Lets the agent read, edit and run the cells of open notebooks.',
  autoStart: true,
  requires: [IConnection, INotebookTracker, INotebookCellExecutor],
  provides: IOpenNotebooks,
  activate: (app, { socket }: Connection, tracker: INotebookTracker, executor: INotebookCellExecutor) => {
    const notebooks = new OpenNotebooks(app, tracker);
    new Bridge(socket, notebooks, executor);
    return notebooks;
  }
};
