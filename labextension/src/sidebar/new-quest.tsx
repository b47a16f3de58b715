import * as React from 'react';

import { useAttempt } from '../parts/attempt';
import { TextButton } from '../parts/buttons';
import { Form, SelectField, TextField } from '../parts/fields';
import { useKept } from '../parts/kept';
import { Muted } from '../parts/notice';
import { Tabs } from '../parts/tabs';
import { useValue } from '../parts/value';
import * as read from '../read';
import { type StartupContract, readLimits, readStartupContract } from '../wire';
import { Header } from './header';
import type { Sidebar } from './model';
import { NoModel } from './no-model';
import { usePlace } from './place';
import { Tasks } from './tasks';
import { LimitsField, ModeField, NO_LIMITS } from './terms';

const BLANK: StartupContract = {
  workspace_mode: 'copilot',
  workflow: 'standard',
  baseline: '',
  references: '',
  constraints: '',
  paper: false
};

const BLANK_FORM = { goal: '', model: '', picked: '', limits: NO_LIMITS, contract: BLANK };
const readForm = read.shape({
  goal: read.string,
  model: read.string,
  picked: read.string,
  limits: readLimits,
  contract: readStartupContract
});
const WAYS = ['Your own goal', 'A task'] as const;

export function NewQuestPage({ sidebar, page }: { sidebar: Sidebar; page: 'new' | 'tasks' }): React.ReactElement {
  return (
    <>
      <Header title="New quest" onBack={() => sidebar.page.set({ name: 'list' })} />
      <Tabs
        names={WAYS}
        current={page === 'new' ? WAYS[0] : WAYS[1]}
        counts={{}}
        onChange={way => sidebar.page.set({ name: way === WAYS[0] ? 'new' : 'tasks' })}
      >
        {page === 'new' ? (
          <GoalForm sidebar={sidebar} />
        ) : (
          <div className="ds-Page ds-Padded">
            <Tasks sidebar={sidebar} />
          </div>
        )}
      </Tabs>
    </>
  );
}

function GoalForm({ sidebar }: { sidebar: Sidebar }): React.ReactElement {
  const setup = useValue(sidebar.setup);
  const [form, setForm] = useKept('new quest', readForm, BLANK_FORM);
  const { goal, model, picked, limits, contract } = form;
  const fill = (part: Partial<typeof form>) => setForm({ ...form, ...part });
  const attempt = useAttempt();
  const [place, locate] = usePlace(sidebar);

  const agent = picked || setup?.agent;
  const change = (part: Partial<StartupContract>) => fill({ contract: { ...contract, ...part } });
  const text = (name: 'baseline' | 'references' | 'constraints') => ({
    rows: 2,
    value: contract[name],
    onChange: (value: string) => change({ [name]: value })
  });
  const submit = async () => {
    // A model with no provider is one of the agent's, also if that agent was only found on the PATH.
    const found = model.trim() && !model.includes(':') ? setup?.agents.find(each => each.name === agent) : undefined;
    const driver = { model: model.trim() || null, agent: picked || found?.name || null };
    const quest = { goal, ...place, ...driver, limits, startup_contract: contract };
    const uid = await sidebar.quests.connection.api.start(quest);
    setForm(BLANK_FORM);
    sidebar.writeTo(uid);
  };
  return (
    <div className="ds-Page ds-Padded ds-Stack" onFocus={locate} onPointerEnter={locate}>
      <NoModel sidebar={sidebar} />
      <Form label="New quest" attempt={attempt} submit={submit}>
        <TextField label="Goal" rows={4} required autoFocus value={goal} onChange={value => fill({ goal: value })} />
        <ModeField value={contract.workspace_mode} onChange={mode => change({ workspace_mode: mode })} />
        <SelectField
          label="Workflow"
          value={contract.workflow}
          options={(setup?.workflows ?? [BLANK.workflow]).map(name => ({ value: name, label: name }))}
          onChange={workflow => change({ workflow })}
        />
        {setup && setup.agents.length > 0 && (
          <SelectField
            label="Agent"
            value={picked}
            options={[
              { value: '', label: `As set up (${setup.model})` },
              ...setup.agents.map(each => ({ value: each.name, label: each.title }))
            ]}
            onChange={value => fill({ picked: value })}
          />
        )}
        <TextField
          label="Model"
          placeholder={agent ? "The agent's default" : (setup?.model ?? '')}
          value={model}
          onChange={value => fill({ model: value })}
        />
        <LimitsField
          value={limits}
          standing={(contract.workspace_mode === 'autonomous' && (agent ? setup?.agent_limits : setup?.autonomous_limits)) || NO_LIMITS}
          onChange={value => fill({ limits: value })}
        />
        <TextField label="Baseline" placeholder="A script, a command or a result to beat" {...text('baseline')} />
        <TextField label="References" placeholder="Papers, links or files" {...text('references')} />
        <TextField label="Constraints" placeholder="What must not change or happen" {...text('constraints')} />
        <label className="ds-Option">
          <input type="checkbox" checked={contract.paper} onChange={event => change({ paper: event.target.checked })} />
          Write a paper at the end
        </label>
        <Muted text={`Works in \`/${place.folder}\`${place.kernel ? `, with the kernel \`${place.kernel}\`` : ''}.`} />
        <TextButton primary busy={attempt.busy}>
          Start
        </TextButton>
      </Form>
    </div>
  );
}
