import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';

import { CardRenderer } from '../cards/renderer';
import { type Connection, IConnection } from '../client/connection';
import { CARD_MIME } from '../wire';

/** The lowest rank wins, and the static HTML that is saved beside each card has 50. */
const CARD_RANK = 0;

export const cards: JupyterFrontEndPlugin<void> = {
  id: 'ds-jupyter:cards',
  description: 'Draws the cards of quests, jobs and evaluations, and keeps them live.',
  autoStart: true,
  requires: [IConnection, IRenderMimeRegistry],
  activate: (_, { cards: feed, host }: Connection, rendermime: IRenderMimeRegistry) => {
    rendermime.addFactory(
      { safe: true, mimeTypes: [CARD_MIME], createRenderer: () => new CardRenderer(feed, host) },
      CARD_RANK
    );
  }
};
