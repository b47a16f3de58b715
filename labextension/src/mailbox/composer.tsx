import { closeIcon, codeIcon, fileIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { useAttempt } from '../parts/attempt';
import { IconButton, TextButton } from '../parts/buttons';
import { Failure } from '../parts/notice';
import { useValue } from '../parts/value';
import { useMailbox } from './context';
import type { Attachment, Draft } from './draft';

const MOST_ROWS = 8;

interface Props {
  draft: Draft;
  onSend: () => void;
}

export function Composer({ draft, onSend }: Props): React.ReactElement {
  const { activeCell, chooseFiles } = useMailbox();
  const { text, replyTo, attachments } = useValue(draft.content);
  const { busy, failure } = useValue(draft.sending);
  const wantsFocus = useValue(draft.wantsFocus);
  const attaching = useAttempt();
  const input = React.useRef<HTMLTextAreaElement>(null);

  React.useEffect(() => {
    if (!wantsFocus) return;
    input.current?.focus();
    draft.wantsFocus.set(false);
  }, [draft, wantsFocus]);

  const send = () => {
    onSend();
    void draft.send();
  };
  const onKeyDown = (event: React.KeyboardEvent) => {
    // In an input method, Enter picks a word.
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    send();
  };
  const attach = (choose: () => Attachment[] | Promise<Attachment[]>) =>
    attaching.run(async () => {
      for (const attachment of await choose()) draft.attach(attachment);
      input.current?.focus();
    });
  const chooseCell = () => {
    const cell = activeCell?.();
    if (!cell) throw new Error('Open a notebook and select a cell first.');
    return [cell];
  };
  return (
    <div className="ds-Composer ds-Stack">
      {replyTo && (
        <div className="ds-Row">
          <div className="ds-Quote">{replyTo.text}</div>
          <IconButton icon={closeIcon} label="Cancel the reply" onClick={() => draft.change({ replyTo: null })} />
        </div>
      )}
      {attachments.length > 0 && (
        <div className="ds-Chips">
          {attachments.map(each => (
            <span key={each.key} className="ds-Chip" title={each.label}>
              <span>{each.label}</span>
              <IconButton icon={closeIcon} label={`Remove ${each.label}`} onClick={() => draft.detach(each)} />
            </span>
          ))}
        </div>
      )}
      <textarea
        ref={input}
        className="ds-Input"
        aria-label="Message"
        placeholder="Message the agent"
        title="Enter sends, and Shift+Enter starts a new line"
        rows={Math.min(MOST_ROWS, Math.max(2, text.split('\n').length))}
        value={text}
        onChange={event => draft.change({ text: event.target.value })}
        onKeyDown={onKeyDown}
      />
      <Failure text={failure || attaching.failure} />
      <div className="ds-Composer-tools">
        {activeCell && <IconButton icon={codeIcon} label="Attach the active cell" onClick={() => attach(chooseCell)} />}
        {chooseFiles && <IconButton icon={fileIcon} label="Attach a file" onClick={() => attach(chooseFiles)} />}
        <TextButton primary busy={busy} onClick={send}>
          Send
        </TextButton>
      </div>
    </div>
  );
}
