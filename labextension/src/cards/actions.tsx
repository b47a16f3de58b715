import * as React from 'react';

import { TextButton } from '../parts/buttons';
import type { Action, Actions } from '../wire';
import { ControlsContext } from './host';
import { keyed } from './keys';

export function ActionsView({ block }: { block: Actions }): React.ReactElement | null {
  const controls = React.useContext(ControlsContext);
  const [note, setNote] = React.useState('');
  const [busy, setBusy] = React.useState(false);
  if (controls === null) return null;

  const act = async (action: Action) => {
    if (busy) return;
    setBusy(true);
    if (await controls.act(action, note)) setNote('');
    setBusy(false);
  };
  return (
    <div className="ds-Actions">
      {block.note_prompt && (
        <input
          className="ds-Actions-note jp-mod-styled"
          type="text"
          placeholder={block.note_prompt}
          aria-label={block.note_prompt}
          value={note}
          onChange={event => setNote(event.target.value)}
        />
      )}
      {keyed(block.actions, actionName).map(([key, action]) => (
        <ActionButton key={key} action={action} busy={busy} onPress={() => void act(action)} />
      ))}
    </div>
  );
}

/** Pause turns into Resume under the focus. No other button may change its meaning while it is pressed. */
function actionName({ verb, target, value }: Action): string {
  return JSON.stringify([verb === 'resume' ? 'pause' : verb, target, value]);
}

interface ButtonProps {
  action: Action;
  busy: boolean;
  onPress: () => void;
}

function ActionButton({ action, busy, onPress }: ButtonProps): React.ReactElement {
  const holder = React.useRef<HTMLSpanElement>(null);
  React.useLayoutEffect(() => {
    const node = holder.current;
    // A button often goes away once pressed. Focus would fall out of the notebook, shortcuts and all.
    return () => {
      if (node?.contains(document.activeElement)) {
        node.closest<HTMLElement>('.ds-Card, .ds-Panel')?.focus({ preventScroll: true });
      }
    };
  }, []);
  return (
    <span ref={holder}>
      <TextButton primary={action.primary} busy={busy} onClick={onPress}>
        {action.label}
      </TextButton>
    </span>
  );
}
