import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import * as read from '../read';
import * as wire from '../wire';

/** What the page asks by itself must not keep an idle server from being culled. */
const AUTOMATIC = { no_track_activity: '1' };
const readStarted = read.shape({ snapshot: read.shape({ uid: read.string }) });
const readActed = read.shape({ outcome: read.nullable(wire.readOutcome) });
const readRunning = read.shape({ running: read.list(read.string) });

export type ThreadRange = { before: number } | { after: number } | 'end';

/** The server extension's REST routes. Each call rejects with an error whose message is fit to show. */
export class Api {
  constructor(private readonly settings: ServerConnection.ISettings) {}

  /** Resolves to the new quest's uid. */
  async start(quest: Partial<wire.NewQuest> & { goal: string }): Promise<string> {
    return readStarted(await this.request('api/quests', quest), 0).snapshot.uid;
  }

  async tasks(folder: string): Promise<wire.TaskList> {
    return wire.readTaskList(await this.request('api/ds/tasks', undefined, { folder, ...AUTOMATIC }));
  }

  /** Resolves to the uid of the task's quest. */
  async startTask(task: wire.TaskStart): Promise<string> {
    return readStarted(await this.request('api/ds/tasks', task), 0).snapshot.uid;
  }

  async thread(quest: string, range: ThreadRange): Promise<wire.ThreadPage> {
    const query = { ...(range === 'end' ? {} : range), ...AUTOMATIC };
    return wire.readThreadPage(await this.request(route(quest, 'thread'), undefined, query));
  }

  async act(quest: string, request: wire.ActionRequest): Promise<wire.Outcome | null> {
    return readActed(await this.request(route(quest, 'action'), request), 0).outcome;
  }

  async log(quest: string, path: string, after: number | null, find: string): Promise<wire.LogPage> {
    const query = { path, after: after ?? '', find, ...AUTOMATIC };
    return wire.readLogPage(await this.request(route(quest, 'log'), undefined, query));
  }

  async preview(quest: string, path: string): Promise<wire.Preview> {
    return wire.readPreview(await this.request(route(quest, 'preview'), undefined, { path }));
  }

  /** For the browser to download by itself, with its cookie. JupyterHub also wants the XSRF token. */
  fileUrl(quest: string, path: string): string {
    const xsrf = /\b_xsrf=([^;]*)/.exec(document.cookie)?.[1];
    const query = URLExt.objectToQueryString({ path, ...(xsrf ? { _xsrf: xsrf } : {}) });
    return URLExt.join(this.settings.baseUrl, route(quest, 'file')) + query;
  }

  async chat(quest: string, chat: wire.Chat): Promise<void> {
    await this.request(route(quest, 'chat'), chat);
  }

  async adjust(quest: string, adjustment: Partial<wire.Adjustment>): Promise<void> {
    await this.request(route(quest, 'settings'), adjustment);
  }

  async giveCredential(quest: string, credential: wire.Credential): Promise<void> {
    await this.request(route(quest, 'credential'), credential);
  }

  async markSeen(quest: string, seen: wire.Seen): Promise<void> {
    await this.request(route(quest, 'seen'), seen, AUTOMATIC);
  }

  /** The ids of its jobs and trials that have not ended. */
  async running(quest: string): Promise<string[]> {
    return readRunning(await this.request(`api/quests/${encodeURIComponent(quest)}`), 0).running;
  }

  async recordUndo(quest: string, undone: wire.Undone): Promise<void> {
    await this.request(route(quest, 'undone'), undone);
  }

  async diskUse(quest: string): Promise<wire.DiskUse> {
    return wire.readDiskUse(await this.request(route(quest, 'disk'), undefined, AUTOMATIC));
  }

  async clean(quest: string, cleaning: wire.Cleaning): Promise<wire.DiskUse> {
    return wire.readDiskUse(await this.request(route(quest, 'disk'), cleaning));
  }

  async delete(quest: string, deletion: wire.Deletion): Promise<void> {
    await this.request(route(quest, 'delete'), deletion);
  }

  async runJob(job: wire.CellJob): Promise<wire.CardUpdate> {
    return wire.readCardUpdate(await this.request('api/ds/jobs', job));
  }

  async setup(): Promise<wire.Setup> {
    return wire.readSetup(await this.request('api/ds/setup', undefined, AUTOMATIC));
  }

  async changeSetup(change: Partial<wire.SetupChange>): Promise<wire.Setup> {
    return wire.readSetup(await this.request('api/ds/setup', change));
  }

  private async request(path: string, body?: object, query: Record<string, string | number> = {}): Promise<unknown> {
    const url = URLExt.join(this.settings.baseUrl, path) + URLExt.objectToQueryString(query);
    const init = body ? { method: 'POST', body: JSON.stringify(body) } : {};
    const response = await ServerConnection.makeRequest(url, init, this.settings).catch((cause: unknown) => {
      throw new Error('The Jupyter server did not answer. Check the connection and try again.', { cause });
    });
    if (!response.ok) throw await ServerConnection.ResponseError.create(response);
    return response.json();
  }
}

function route(quest: string, name: string): string {
  return `api/quests/${encodeURIComponent(quest)}/${name}`;
}
