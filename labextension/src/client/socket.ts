import { URLExt } from '@jupyterlab/coreutils';
import type { ServerConnection } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';

import { type ClientMessage, type ServerMessage, readServerMessage } from '../wire';

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 10_000;

/** The page's one connection to the server extension. It opens on first use and reopens by itself. */
export class Socket {
  /** The server remembers nothing between connections, so this is when to ask again. */
  readonly opened = new Signal<this, void>(this);
  readonly lost = new Signal<this, void>(this);
  readonly received = new Signal<this, ServerMessage>(this);

  private socket: WebSocket | null = null;
  private retryMs = FIRST_RETRY_MS;
  private retryTimer: number | null = null;

  constructor(private readonly settings: ServerConnection.ISettings) {
    // Someone who comes back to the tab should not have to sit out the backoff.
    const hurry = () => {
      if (this.retryTimer !== null && !document.hidden) this.connect();
    };
    window.addEventListener('online', hurry);
    document.addEventListener('visibilitychange', hurry);
  }

  /** Whether the latest connection failed and no other has replaced it yet. */
  get isLost(): boolean {
    return this.socket !== null && this.socket.readyState > WebSocket.OPEN;
  }

  /** Nothing is queued: a message that finds the socket closed is the sender's to repeat on `opened`. */
  send(message: ClientMessage): boolean {
    if (this.socket === null) this.connect();
    if (this.socket?.readyState !== WebSocket.OPEN) return false;
    this.socket.send(JSON.stringify(message));
    return true;
  }

  private connect(): void {
    window.clearTimeout(this.retryTimer ?? undefined);
    this.retryTimer = null;
    const socket = (this.socket = new this.settings.WebSocket(this.address()));
    socket.onopen = () => this.opened.emit();
    socket.onmessage = (event: MessageEvent<string>) => this.receive(event.data);
    socket.onclose = () => {
      // The jitter keeps many tabs from hitting a restarted server at the same moment.
      this.retryTimer = window.setTimeout(() => this.connect(), this.retryMs * (0.5 + Math.random() / 2));
      this.retryMs = Math.min(2 * this.retryMs, LONGEST_RETRY_MS);
      this.lost.emit();
    };
  }

  private address(): string {
    const { wsUrl, appendToken, token } = this.settings;
    // An open card or sidebar must not keep an idle server from being culled.
    const query = new URLSearchParams({ no_track_activity: '1' });
    if (appendToken && token) query.set('token', token);
    return `${URLExt.join(wsUrl, 'api/ds/socket')}?${query.toString()}`;
  }

  private receive(data: string): void {
    // Not on opening: a server that accepts connections and then drops them needs the backoff too.
    this.retryMs = FIRST_RETRY_MS;
    try {
      this.received.emit(readServerMessage(JSON.parse(data)));
    } catch (error) {
      console.warn('ds-jupyter cannot read a message from the server. After an upgrade, reload the page.', error);
    }
  }
}
