/** Code for a notebook's kernel. Where JupyterLab would show a dialog, these throw with the reason. */

import type { Cell } from '@jupyterlab/cells';
import type { INotebookCellExecutor, NotebookPanel } from '@jupyterlab/notebook';
import { type Kernel, KernelMessage } from '@jupyterlab/services';

/** Resolves to what the code printed. It leaves no trace in the notebook or the kernel's history. */
export async function inspect(panel: NotebookPanel, code: string): Promise<string> {
  const kernel = kernelOf(panel);
  if (kernel.connectionStatus !== 'connected') throw new Error('The kernel is not connected.');
  if (kernel.status !== 'idle') throw new Error(`The kernel is ${kernel.status}. Try again later.`);
  const language = (await kernel.info).language_info.name;
  if (language !== 'python') throw new Error(`The kernel runs ${language}, and only Python's variables can be listed.`);

  let printed = '';
  const future = kernel.requestExecute({
    code,
    silent: true,
    store_history: false,
    allow_stdin: false,
    // An error here must not cancel cells that the user has queued since.
    stop_on_error: false
  });
  future.onIOPub = message => {
    if (KernelMessage.isStreamMsg(message) && message.content.name === 'stdout') printed += message.content.text;
  };
  const { content } = await future.done;
  if (content.status === 'error') throw new Error(`The kernel raised ${content.ename}: ${content.evalue}`);
  if (content.status !== 'ok') throw new Error('The kernel did not run it.');
  return printed;
}

/** NotebookActions would do this too, but would also leave edit mode, and move the focus and the view. */
export async function runCell(panel: NotebookPanel, cell: Cell, executor: INotebookCellExecutor): Promise<void> {
  const { sessionContext, content, context } = panel;
  if (cell.model.type === 'code') kernelOf(panel);
  if (sessionContext.pendingInput) throw new Error('The kernel is waiting for the user to type something.');
  const finished = await executor
    .runCell({
      cell,
      notebook: context.model,
      notebookConfig: content.notebookConfig,
      sessionContext,
      onCellExecuted: () => undefined,
      onCellExecutionScheduled: () => undefined
    })
    .catch((error: unknown) => {
      // A cell that raised has run, and its outputs say how.
      if (error instanceof Error && 'errorName' in error) return Boolean(error.errorName);
      throw error;
    });
  if (!finished) throw new Error('The run was cut short: by a restart, an error in an earlier cell, or the user.');
}

function kernelOf({ sessionContext }: NotebookPanel): Kernel.IKernelConnection {
  const kernel = sessionContext.session?.kernel;
  if (!kernel || kernel.status === 'dead' || sessionContext.isTerminating) {
    throw new Error('The notebook has no running kernel.');
  }
  return kernel;
}
