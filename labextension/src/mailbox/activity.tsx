import * as React from 'react';

import { CodeView } from '../cards/code';
import { Fold } from '../parts/fold';
import type { Item } from '../wire';

/** A run of tool calls and their results. */
export const Activity = React.memo(function Activity({ items }: { items: Item[] }) {
  const failed = items.filter(item => item.failed).length;
  const title = `Activity (${items.length}${failed ? `, ${failed} failed` : ''})`;
  return (
    <Fold className="ds-Activity" title={title}>
      {items.map(item => (
        <Step key={`${item.seq} ${item.id}`} item={item} />
      ))}
    </Fold>
  );
});

function Step({ item: { text, detail, failed } }: { item: Item }): React.ReactElement {
  const line = (
    <span className="ds-Step" data-tone={failed ? 'bad' : undefined}>
      {text}
    </span>
  );
  if (!detail) return line;
  return (
    <Fold title={line}>
      <CodeView block={{ type: 'code', language: 'shell', text: detail }} />
    </Fold>
  );
}
