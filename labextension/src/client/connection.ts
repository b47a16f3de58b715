import { Token } from '@lumino/coreutils';

import type { CardHost } from '../cards/host';
import type { Api } from './api';
import type { CardFeed } from './feed';
import type { PanelFeed } from './panels';
import type { Socket } from './socket';

/** The page's ways to the server extension, which all plugins share. */
export interface Connection {
  api: Api;
  socket: Socket;
  cards: CardFeed;
  panels: PanelFeed;
  host: CardHost;
}

export const IConnection = new Token<Connection>('ds-jupyter:IConnection', 'The one socket, and the REST routes.');
