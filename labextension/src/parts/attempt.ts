import { useState } from 'react';

export function explain(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export interface Attempt {
  busy: boolean;
  failure: string;
  /** Does nothing while earlier work is under way. */
  run: (work: () => Promise<unknown>) => void;
}

/** Work that a button starts, with what to show about it. */
export function useAttempt(): Attempt {
  const [state, setState] = useState({ busy: false, failure: '' });
  const run = (work: () => Promise<unknown>) => {
    if (state.busy) return;
    setState({ busy: true, failure: '' });
    work().then(
      () => setState({ busy: false, failure: '' }),
      (error: unknown) => setState({ busy: false, failure: explain(error) })
    );
  };
  return { ...state, run };
}
