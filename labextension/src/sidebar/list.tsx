import { addIcon, settingsIcon, treeViewIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { CellView } from '../cards/cell';
import { IconButton, TextButton } from '../parts/buttons';
import { Fold } from '../parts/fold';
import { Muted, Notice } from '../parts/notice';
import { clock } from '../parts/time';
import { useValue } from '../parts/value';
import { MODE_NAMES } from '../quests/steering';
import type { QuestRow } from '../wire';
import { folderName, grouped, matching } from './groups';
import { Header } from './header';
import type { Sidebar } from './model';
import { SetupForm } from './setup';
import { Tasks } from './tasks';

export function QuestList({ sidebar }: { sidebar: Sidebar }): React.ReactElement {
  const { update, problem } = useValue(sidebar.quests.list);
  const setup = useValue(sidebar.setup);
  const startNew = () => sidebar.page.set({ name: 'new' });
  const search = useValue(sidebar.search);
  const all = update?.quests ?? [];
  const isWhole = update?.pending === 0;
  const found = matching(all, search);
  const archived = found.filter(row => row.archived);
  const list = (label: string, rows: QuestRow[], withFolder: boolean) => (
    <ul className="ds-Quests" aria-label={label}>
      {rows.map(row => (
        <Row key={row.uid} row={row} withFolder={withFolder} sidebar={sidebar} />
      ))}
    </ul>
  );
  return (
    <>
      <Header title="Quests">
        <IconButton icon={addIcon} label="New quest" onClick={startNew} />
        <IconButton icon={settingsIcon} label="Set up a model" onClick={() => sidebar.page.set({ name: 'setup' })} />
      </Header>
      <Notice text={problem} tone="warn" />
      {all.length > 0 && (
        <div className="ds-Search">
          <input
            type="search"
            className="ds-Input"
            aria-label="Search quests"
            placeholder="Search quests"
            value={search}
            onChange={event => sidebar.search.set(event.target.value)}
          />
        </div>
      )}
      <div className="ds-Page">
        {grouped(found.filter(row => !row.archived)).map(({ key, title, rows }) => (
          <React.Fragment key={key}>
            <h3 className="ds-Group" title={title}>
              {title}
            </h3>
            {list(title, rows, key === 'needy')}
          </React.Fragment>
        ))}
        {archived.length > 0 &&
          (search.trim() ? (
            <>
              <h3 className="ds-Group">Archived</h3>
              {list('Archived', archived, true)}
            </>
          ) : (
            <Fold className="ds-Archived" title={`Archived (${archived.length})`}>
              {list('Archived', archived, true)}
            </Fold>
          ))}
        {update && !isWhole && (
          <div className="ds-Padded">
            <Muted text={`Reading ${update.pending} more…`} />
          </div>
        )}
        {isWhole && all.length > 0 && found.length === 0 && (
          <div className="ds-Padded">
            <Muted text="No quest matches." />
          </div>
        )}
        {update?.quests.length === 0 && (
          <div className="ds-Padded ds-Stack">
            <Muted text="No quests yet. State a goal, and the agent measures a baseline, tries ideas as background jobs and reports what holds." />
            {setup?.model !== null && (
              <TextButton primary onClick={startNew}>
                Start a quest
              </TextButton>
            )}
          </div>
        )}
        {setup?.model === null && (
          <div className="ds-Padded ds-Stack">
            <h3>Set up a model</h3>
            <Muted text="The agent needs one. Jobs, experiments and replays work without." />
            <SetupForm sidebar={sidebar} setup={setup} />
          </div>
        )}
        {isWhole && !all.some(row => !row.replay && row.id !== 'scratch') && (
          <div className="ds-Padded ds-Stack">
            <h3>Try a task</h3>
            <Tasks sidebar={sidebar} />
          </div>
        )}
      </div>
    </>
  );
}

interface RowProps {
  row: QuestRow;
  withFolder: boolean;
  sidebar: Sidebar;
}

function Row({ row, withFolder, sidebar }: RowProps): React.ReactElement {
  const facts = [
    withFolder && folderName(row),
    !row.replay && MODE_NAMES[row.mode],
    row.jobs > 0 && `${row.jobs} ${row.jobs === 1 ? 'job' : 'jobs'}`,
    clock(row.changed_at)
  ];
  const hint = [row.title, row.project && `In ${row.project}`, row.reason].filter(Boolean).join('\n');
  return (
    <li className="ds-QuestRow" data-unread={row.unread}>
      <button type="button" className="ds-QuestRow-main" title={hint} onClick={() => sidebar.showQuest(row.uid)}>
        <span className="ds-QuestRow-title">
          {row.unread && <span className="ds-Unread" role="img" aria-label="Unread" />}
          {row.title}
        </span>
        <span className="ds-QuestRow-facts">
          <CellView cell={row.badge} /> {facts.filter(Boolean).join(' · ')}
        </span>
        {row.needs_user !== null && <span className="ds-QuestRow-reason">{row.reason}</span>}
      </button>
      <IconButton icon={treeViewIcon} label="Open the quest view" onClick={() => sidebar.host.openQuestView(row.uid)} />
    </li>
  );
}
