import * as React from 'react';

import { Prose } from '../cards/prose';
import type { Tone } from '../wire';

/** Each of these draws nothing for an empty text. */
interface Props {
  text: string;
}

export function Notice({ text, tone }: Props & { tone: Tone }): React.ReactElement | null {
  return text ? (
    <div className="ds-Text" data-style="notice" data-tone={tone} role={tone === 'bad' ? 'alert' : 'status'}>
      <Prose text={text} />
    </div>
  ) : null;
}

export function Failure({ text }: Props): React.ReactElement {
  return <Notice text={text} tone="bad" />;
}

export function Muted({ text }: Props): React.ReactElement | null {
  return text ? (
    <div className="ds-Text" data-style="muted" data-tone="neutral">
      <Prose text={text} />
    </div>
  ) : null;
}
