import { PathExt } from '@jupyterlab/coreutils';
import * as React from 'react';

import type { CardState } from '../client/feed';
import type { Card } from '../wire';
import { Blocks } from './blocks';
import { CellView } from './cell';
import { type CardHost, type Controls, ControlsContext } from './host';
import { Prose } from './prose';

/** The server usually answers well within this, and a line that comes and goes would make the page jump. */
const PATIENCE_MS = 3000;
/** A notebook binds these even while a button or a log has the focus, and would take them from it. */
const CONTROL_KEYS = new Set(['Enter', ' ', 'ArrowUp', 'ArrowDown', 'PageUp', 'PageDown', 'Home', 'End']);

interface Props {
  saved: Card;
  state: CardState;
  host: CardHost;
}

export function CardView({ saved, state, host }: Props): React.ReactElement {
  const [failure, setFailure] = React.useState('');
  const live = state.status === 'live';
  const card = live ? state.card : saved;
  const controls = live ? controlsFor(card, state.folder, host, setFailure) : null;
  return (
    <div
      className="ds-Card"
      role="group"
      aria-label={card.title}
      data-kind={card.ref.kind}
      data-live={live}
      tabIndex={-1}
      onKeyDown={keepControlKeys}
    >
      <div className="ds-Card-header">
        <span className="ds-Card-title">{card.title}</span>
        <span className="ds-Card-badge" role="status">
          <CellView cell={card.badge} />
        </span>
        {card.subtitle && <span className="ds-Card-subtitle">{card.subtitle}</span>}
      </div>
      <ControlsContext.Provider value={controls}>
        <Blocks blocks={card.blocks} />
      </ControlsContext.Provider>
      {live && failure && (
        <div className="ds-Card-error ds-Text" data-style="notice" data-tone="bad" role="alert">
          {failure}
        </div>
      )}
      {state.status === 'waiting' && <Waiting />}
      {state.status === 'offline' && <SavedCopy why="No connection to ds_jupyter on the server; retrying." />}
      {state.status === 'missing' && <SavedCopy why={state.reason} />}
    </div>
  );
}

export function Unreadable({ reason }: { reason: string }): React.ReactElement {
  return <div className="ds-Unreadable">{reason}</div>;
}

function SavedCopy({ why }: { why: string }): React.ReactElement {
  return (
    <div className="ds-Card-saved">
      This is the saved copy. <Prose text={why} />
    </div>
  );
}

function Waiting(): React.ReactElement | null {
  const [overdue, setOverdue] = React.useState(false);
  React.useEffect(() => {
    const timer = window.setTimeout(() => setOverdue(true), PATIENCE_MS);
    return () => window.clearTimeout(timer);
  }, []);
  return overdue ? <SavedCopy why="Waiting for the server." /> : null;
}

function controlsFor(
  card: Card,
  folder: string | null,
  host: CardHost,
  report: (failure: string) => void
): Controls {
  async function attempt(what: string, work: Promise<unknown>): Promise<boolean> {
    report('');
    try {
      await work;
      return true;
    } catch (error) {
      report(`${what} failed. ${error instanceof Error ? error.message : ''}`);
      return false;
    }
  }
  return {
    act: (action, note) => attempt(`“${action.label}”`, host.act(card.ref.quest, { action, note })),
    open:
      folder === null ? null : file => void attempt(`Opening ${file}`, host.open(PathExt.join(folder, file)))
  };
}

function keepControlKeys(event: React.KeyboardEvent): void {
  const modified = event.shiftKey || event.ctrlKey || event.metaKey || event.altKey;
  if (event.target !== event.currentTarget && !modified && CONTROL_KEYS.has(event.key)) {
    event.stopPropagation();
  }
}
