/** The tasks that can be started where the user is, each with one button that ends in a running quest. */

import * as React from 'react';

import { explain, useAttempt } from '../parts/attempt';
import { LinkButton, TextButton } from '../parts/buttons';
import { Fold } from '../parts/fold';
import { Failure, Muted, Notice } from '../parts/notice';
import { useValue } from '../parts/value';
import type { Setup, TaskList, TaskOffer } from '../wire';
import type { Sidebar } from './model';
import { usePlace } from './place';
import { SetupForm } from './setup';

export function Tasks({ sidebar }: { sidebar: Sidebar }): React.ReactElement {
  const setup = useValue(sidebar.setup);
  const visible = useValue(sidebar.visible);
  const [place, locate] = usePlace(sidebar);
  const [list, setList] = React.useState<TaskList | null>(null);
  React.useEffect(() => {
    if (!visible) return;
    let wanted = true;
    void sidebar.quests.connection.api
      .tasks(place.folder)
      .catch((error: unknown) => ({ tasks: [], problem: explain(error) }))
      .then(found => wanted && setList(found));
    return () => void (wanted = false);
  }, [sidebar, place, visible]);

  return (
    <div className="ds-Stack" onFocus={locate} onPointerEnter={locate}>
      <Muted text={list ? terms(setup, place.kernel) : 'Loading…'} />
      <Notice text={list?.problem ?? ''} tone="warn" />
      {list?.tasks.map(offer => (
        <Task
          key={offer.own ? `/${offer.folder}` : offer.name}
          sidebar={sidebar}
          offer={offer}
          kernel={place.kernel}
          refresh={locate}
        />
      ))}
      <Muted text={list ? 'A folder of yours with a `task.yaml` shows here too, when you are in it or just above it.' : ''} />
    </div>
  );
}

function terms(setup: Setup | null, kernel: string | null): string {
  const what = 'A task is a small project with a goal and a way of measuring.';
  if (!setup?.model) return `${what} Its quest is Autonomous, and needs a model.`;
  const { time, cost } = setup.agent ? setup.agent_limits : setup.autonomous_limits;
  const means = `\`${setup.model}\`${kernel ? ` and the kernel \`${kernel}\`` : ''}`;
  return `${what} Its quest is Autonomous, with ${means}, for at most ${time} and $${cost}.`;
}

interface TaskProps {
  sidebar: Sidebar;
  offer: TaskOffer;
  kernel: string | null;
  refresh: () => void;
}

function Task({ sidebar, offer, kernel, refresh }: TaskProps): React.ReactElement {
  const { name, own, digest, folder, quest } = offer;
  const setup = useValue(sidebar.setup);
  const attempt = useAttempt();
  // A refusal for want of a model no longer holds once one is set up.
  const [triedWith, setTriedWith] = React.useState(setup?.model);
  const failure = triedWith === null && setup?.model ? '' : attempt.failure;
  const start = async () => {
    setTriedWith(setup?.model);
    try {
      sidebar.showQuest(await sidebar.quests.connection.api.startTask({ name, own, digest, folder, quest, kernel }));
    } catch (error) {
      refresh();
      throw error;
    } finally {
      sidebar.refreshSetup();
    }
  };
  return (
    <section className="ds-Task ds-Stack" aria-label={`Task ${name}`}>
      <h4>{name}</h4>
      <Goal offer={offer} />
      {own && offer.commands.length > 0 && (
        <>
          <p>Its task.yaml runs these with your rights:</p>
          <div className="ds-Code">
            {offer.commands.map((command, index) => (
              <pre key={index}>{command}</pre>
            ))}
          </div>
        </>
      )}
      <p className="ds-Muted">
        {own ? 'Works in' : 'Writes its project to'} <code>/{folder}</code>
      </p>
      <div className="ds-Actions">
        <TextButton primary={!quest} busy={attempt.busy} onClick={() => attempt.run(start)}>
          {attempt.busy ? 'Starting…' : quest ? 'Start again' : 'Start'}
        </TextButton>
        {quest && <LinkButton onClick={() => sidebar.showQuest(quest)}>Show its quest</LinkButton>}
      </div>
      <Failure text={failure} />
      {failure && setup?.model === null && <SetupForm sidebar={sidebar} setup={setup} />}
    </section>
  );
}

/** The agent acts on a goal, so that of a task which does not ship is never cut short. */
function Goal({ offer: { goal, reference, own } }: { offer: TaskOffer }): React.ReactElement {
  const [lead, ...rest] = own ? [goal] : goal.split(/(?<=[.?]) /);
  return (
    <>
      <p>{lead}</p>
      {(rest.length > 0 || reference) && (
        <Fold title="More">
          {rest.length > 0 && <p>{rest.join(' ')}</p>}
          {reference && <p className="ds-Muted">For reference: {reference}</p>}
        </Fold>
      )}
    </>
  );
}
