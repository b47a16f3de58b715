import { Notification } from '@jupyterlab/apputils';

import { explain } from '../parts/attempt';

export const CATEGORY = 'Quests';

export const Command = {
  showSidebar: 'ds-jupyter:show-sidebar',
  newQuest: 'ds-jupyter:new-quest',
  startTask: 'ds-jupyter:start-task',
  setUpModel: 'ds-jupyter:set-up-model',
  openQuest: 'ds-jupyter:open-quest',
  openFile: 'ds-jupyter:open-file',
  pause: 'ds-jupyter:pause',
  resume: 'ds-jupyter:resume',
  stop: 'ds-jupyter:stop',
  askAboutCell: 'ds-jupyter:ask-about-cell',
  fixError: 'ds-jupyter:fix-error',
  runAsJob: 'ds-jupyter:run-as-job'
} as const;

/** A command has no place of its own to show a failure in. */
export async function reporting(what: string, work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (error) {
    Notification.error(`“${what}” failed. ${explain(error)}`, { autoClose: 10_000 });
  }
}
