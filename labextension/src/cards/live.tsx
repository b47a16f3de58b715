import * as React from 'react';

import type { Connection } from '../client/connection';
import type { CardState } from '../client/feed';
import { Muted } from '../parts/notice';
import type { CardRef } from '../wire';
import { CardView } from './card';

interface Props extends CardRef {
  connection: Connection;
}

/** A card outside any notebook, and so with no saved copy. */
export function LiveCard(props: Props): React.ReactElement {
  return <Watched key={`${props.quest} ${props.kind} ${props.id}`} {...props} />;
}

function Watched({ connection, quest, kind, id }: Props): React.ReactElement {
  const [state, setState] = React.useState<CardState>({ status: 'waiting' });
  React.useEffect(
    () =>
      connection.cards.watch({ quest, kind, id }, next =>
        // The panel around the card says that the connection is lost, and the last word is better than none.
        setState(last => (next.status === 'offline' ? last : next))
      ),
    [connection, quest, kind, id]
  );
  if (state.status === 'live') return <CardView saved={state.card} state={state} host={connection.host} />;
  return <Muted text={state.status === 'missing' ? state.reason : 'Loading…'} />;
}
