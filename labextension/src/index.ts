import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';

import type { CardHost } from './cards/host';
import { CardRenderer } from './cards/renderer';
import { postAction } from './client/api';
import { CardFeed } from './client/feed';
import { Socket } from './client/socket';
import { CARD_MIME } from './wire';

/** The lowest rank wins, and the static HTML that is saved beside each card has 50. */
const CARD_RANK = 0;

/** Asks for nothing that only JupyterLab's shell provides, so that it loads in Notebook too. */
const cards: JupyterFrontEndPlugin<void> = {
  id: 'ds-jupyter:cards',
  description: 'Draws the cards of quests, jobs and evaluations, and keeps them live.',
  autoStart: true,
  requires: [IRenderMimeRegistry],
  activate: (app: JupyterFrontEnd, rendermime: IRenderMimeRegistry) => {
    const settings = app.serviceManager.serverSettings;
    const feed = new CardFeed(new Socket(settings));
    const host: CardHost = {
      act: (quest, request) => postAction(settings, quest, request),
      open: path => app.commands.execute('docmanager:open', { path })
    };
    rendermime.addFactory(
      { safe: true, mimeTypes: [CARD_MIME], createRenderer: () => new CardRenderer(feed, host) },
      CARD_RANK
    );
  }
};

export default [cards];
