import * as React from 'react';

import { ActionsView } from '../cards/actions';
import { CellView } from '../cards/cell';
import { type CardHost, type Controls, controlsFor } from '../cards/host';
import { PlayerView } from '../cards/player';
import { Muted, Notice } from '../parts/notice';
import type { MailboxUpdate, QuestMode } from '../wire';

export const MODE_NAMES: Record<QuestMode, string> = { copilot: 'Copilot', autonomous: 'Autonomous' };

/** What the buttons of a panel can do, and the latest failure among them. */
export function useControls(host: CardHost, uid: string, folder: string | null): [Controls, string] {
  const [failure, setFailure] = React.useState('');
  return [React.useMemo(() => controlsFor(uid, folder, host, setFailure), [host, uid, folder]), failure];
}

/** A quest's status with pause, resume and stop, or a replay's label with its player. */
export function Steering({ mailbox }: { mailbox: MailboxUpdate }): React.ReactElement {
  const { badge, mode, status, reason, actions, replay, player } = mailbox;
  if (replay !== null) {
    return (
      <div className="ds-Steering ds-Stack">
        <Notice text={replay} tone="active" />
        {player && <PlayerView block={player} />}
      </div>
    );
  }
  // What holds a quest up is shown whole, since it says how to go on.
  const isHeldUp = ['blocked', 'paused', 'unreadable'].includes(status);
  return (
    <div className="ds-Steering ds-Stack">
      <div className="ds-Steering-line">
        <span className="ds-Card-badge" role="status">
          <CellView cell={badge} />
        </span>
        <Muted text={MODE_NAMES[mode]} />
        <ActionsView block={{ type: 'actions', actions, note_prompt: '' }} />
      </div>
      {isHeldUp ? (
        <Notice text={reason} tone="warn" />
      ) : (
        reason && (
          <div className="ds-Steering-reason" title={reason}>
            <Muted text={reason} />
          </div>
        )
      )}
    </div>
  );
}
