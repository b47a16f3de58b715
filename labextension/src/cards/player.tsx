import { HTMLSelect, caretLeftIcon, caretRightIcon, runIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { IconButton } from '../parts/buttons';
import { pauseIcon } from '../parts/icons';
import type { Player } from '../wire';
import { ControlsContext } from './host';

/** How long the thumb stays where it was put, so that it does not jump back before the server's word arrives. */
const SETTLE_MS = 400;

type Send = (label: string, target: string, value?: number) => Promise<boolean>;

export function PlayerView({ block }: { block: Player }): React.ReactElement | null {
  const controls = React.useContext(ControlsContext);
  if (controls === null) return null;

  const send: Send = (label, target, value) =>
    controls.act({ label, verb: 'replay', target, value: value?.toString() ?? '', primary: false }, '');
  const [label, target, icon] = block.playing ? ['Pause', 'pause', pauseIcon] : ['Play', 'play', runIcon];
  return (
    <div className="ds-Player" role="group" aria-label="Replay">
      <IconButton icon={caretLeftIcon} label="Step back" onClick={() => void send('Step', 'step', -1)} />
      <IconButton icon={icon} label={label} onClick={() => void send(label, target)} />
      <IconButton icon={caretRightIcon} label="Step forward" onClick={() => void send('Step', 'step', 1)} />
      <Scrubber block={block} send={send} />
      <HTMLSelect
        aria-label="Speed"
        value={block.speed}
        options={[...new Set([...block.speeds, block.speed])].map(speed => ({ value: `${speed}`, label: `${speed}×` }))}
        onChange={event => void send('Speed', 'speed', Number(event.target.value))}
      />
      <span className="ds-Player-caption">{block.caption}</span>
    </div>
  );
}

function Scrubber({ block, send }: { block: Player; send: Send }): React.ReactElement {
  const [held, hold] = React.useState<number | null>(null);
  const seeking = React.useRef({ wanted: 0, busy: false, timer: 0 });

  // A drag gives many positions. One request is out at a time, so that the last position is the last to arrive.
  const seek = async (position: number) => {
    const now = seeking.current;
    hold(position);
    window.clearTimeout(now.timer);
    now.wanted = position;
    if (now.busy) return;
    now.busy = true;
    for (let sent = NaN; sent !== now.wanted; ) await send('Seek', 'seek', (sent = now.wanted));
    now.busy = false;
    now.timer = window.setTimeout(() => hold(null), SETTLE_MS);
  };
  return (
    <input
      className="ds-Player-scrubber"
      type="range"
      aria-label="Position"
      aria-valuetext={block.caption}
      min={0}
      max={block.length}
      step="any"
      value={held ?? block.position}
      onChange={event => void seek(event.target.valueAsNumber)}
    />
  );
}
