import * as React from 'react';

import { useValue } from '../parts/value';
import { useLooking } from '../quests/looking';
import type { Quests } from '../quests/quests';
import type { MailboxUpdate } from '../wire';
import { Composer } from './composer';
import { MailboxContext, type MailboxHost } from './context';
import { QuestionView } from './questions';
import { ThreadView } from './thread';
import { ThreadWindow } from './window';

interface Props {
  quests: Quests;
  host: MailboxHost;
  mailbox: MailboxUpdate;
  visible: boolean;
}

/** The thread, the open questions and the composer of one quest. */
export function MailboxView({ quests, host, mailbox, visible }: Props): React.ReactElement {
  const { api } = quests.connection;
  const { quest } = mailbox.ref;
  const draft = mailbox.replay === null ? quests.draft(quest) : null;
  const context = React.useMemo(() => ({ ...host, api, quest, draft }), [host, api, quest, draft]);
  const [thread] = React.useState(() => new ThreadWindow(range => api.thread(quest, range)));

  // On every update, not only a new `seq`: the first after a reconnect is the moment to try a failed page again.
  React.useEffect(() => {
    if (visible) thread.moveTo(mailbox.seq);
    return () => thread.rest();
  }, [thread, mailbox, visible]);

  const shown = useValue(thread.stretch)?.last ?? 0;
  useLooking(quests, quest, useValue(thread.following) && visible ? shown : 0);

  return (
    <MailboxContext.Provider value={context}>
      <ThreadView thread={thread} mailbox={mailbox} />
      {mailbox.questions.length > 0 && (
        <div className="ds-Questions ds-Stack">
          {mailbox.questions.map(question => (
            <QuestionView key={question.id} question={question} />
          ))}
        </div>
      )}
      {draft && <Composer draft={draft} onSend={() => thread.followEnd()} />}
    </MailboxContext.Provider>
  );
}
