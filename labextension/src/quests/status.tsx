import * as React from 'react';

import { questIcon } from '../parts/icons';
import { useValue } from '../parts/value';
import type { Quests } from './quests';

interface Props {
  quests: Quests;
  /** Without a uid, shows the sidebar as it is. */
  show: (uid?: string) => void;
}

export function StatusItem({ quests, show }: Props): React.ReactElement {
  const rows = (useValue(quests.list).update?.quests ?? []).filter(row => !row.replay);
  const needy = rows.filter(row => row.needs_user !== null);
  const working = rows.filter(row => row.needs_user === null && ['running', 'waiting'].includes(row.status));
  const facts = [
    working.length > 0 && `${working.length} working`,
    needy.length > 0 && `${needy.length} ${needy.length === 1 ? 'needs' : 'need'} you`
  ];
  return (
    <button
      type="button"
      className="ds-Status"
      title="Show the quests"
      data-needs-user={needy.length > 0}
      onClick={() => show(needy[0]?.uid)}
    >
      <questIcon.react tag="span" />
      {facts.filter(Boolean).join(' · ') || 'Quests'}
    </button>
  );
}
