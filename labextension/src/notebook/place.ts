import { PathExt } from '@jupyterlab/coreutils';
import type { NotebookPanel } from '@jupyterlab/notebook';

import type { Place } from '../sidebar/model';
import type { OpenNotebooks } from './open';

export function placeOf(notebooks: OpenNotebooks, panel: NotebookPanel): Place {
  const { session, kernelPreference } = panel.sessionContext;
  return {
    folder: PathExt.dirname(notebooks.pathOf(panel)),
    kernel: session?.kernel?.name ?? (kernelPreference.name || null)
  };
}
