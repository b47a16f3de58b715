/** The server extension's REST routes. */

import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import type { ActionRequest } from '../wire';

export function postAction(
  settings: ServerConnection.ISettings,
  quest: string,
  request: ActionRequest
): Promise<void> {
  return post(settings, `api/quests/${encodeURIComponent(quest)}/action`, request);
}

/** Rejects with an error whose message is fit to show. */
async function post(settings: ServerConnection.ISettings, route: string, body: unknown): Promise<void> {
  const url = URLExt.join(settings.baseUrl, route);
  const init = { method: 'POST', body: JSON.stringify(body) };
  const response = await ServerConnection.makeRequest(url, init, settings).catch((cause: unknown) => {
    throw new Error('The Jupyter server did not answer. Check the connection and try again.', { cause });
  });
  if (!response.ok) throw await ServerConnection.ResponseError.create(response);
}
