import * as React from 'react';

import { ControlsContext } from '../cards/host';
import { LiveCard } from '../cards/live';
import { usePanel } from '../client/panels';
import { TextButton } from '../parts/buttons';
import { questIcon } from '../parts/icons';
import { Failure, Muted, Notice } from '../parts/notice';
import { ClosablePanel } from '../parts/panel';
import { Value, useValue } from '../parts/value';
import { useLooking } from '../quests/looking';
import type { Quests } from '../quests/quests';
import { Steering, useControls } from '../quests/steering';
import { NodeView } from './node';
import { Tree } from './tree';

/** One quest on one screen: what is new, the tree, the timeline, and the node that was clicked. */
export class QuestView extends ClosablePanel {
  /** The last event that the user had seen when the view opened. Null until the list of quests has come. */
  readonly since = new Value<number | null>(null);

  private readonly unsubscribe: () => void;

  constructor(
    readonly quests: Quests,
    readonly uid: string,
    readonly showChat: () => void
  ) {
    super('ds-QuestView');
    this.id = `ds-jupyter-quest-${uid}`;
    this.title.icon = questIcon;
    this.title.label = this.title.caption = 'Quest';
    this.unsubscribe = quests.list.subscribe(() => this.readRow());
    this.readRow();
  }

  override dispose(): void {
    if (this.isDisposed) return;
    this.unsubscribe();
    this.quests.endVisit(this.uid);
    super.dispose();
  }

  protected render(): React.ReactElement {
    return <Overview view={this} />;
  }

  private readRow(): void {
    const row = this.quests.row(this.uid);
    if (!row) return;
    this.title.label = this.title.caption = row.replay ? `Replay: ${row.title}` : row.title;
    // A replay's summary is of all that has been played, wherever the scrubber has been before.
    this.since.set(this.since.get() ?? (row.replay ? 0 : this.quests.lastLook(row)));
  }
}

function Overview({ view }: { view: QuestView }): React.ReactElement {
  const { quests, uid } = view;
  const { connection } = quests;
  const { update: mailbox, problem } = usePanel(connection.panels, 'mailbox', uid);
  const nodes = usePanel(connection.panels, 'tree', uid).update?.nodes;
  const [controls, failure] = useControls(connection.host, uid, mailbox?.folder ?? null);
  const [selected, select] = React.useState<string | null>(null);
  const since = useValue(view.since);
  useLooking(quests, uid, useValue(view.shown) && mailbox ? mailbox.seq : 0);

  const node = nodes?.find(each => each.id === selected);
  if (!mailbox) return <Notice text={problem} tone="warn" />;
  const knowledge = <LiveCard connection={connection} quest={uid} kind="knowledge" id="" />;
  const asking = mailbox.questions.length > 0 && mailbox.replay === null;
  return (
    <ControlsContext.Provider value={controls}>
      <div className="ds-QuestView-top">
        <div className="ds-Row">
          <h2>{mailbox.title}</h2>
          <TextButton primary={asking} onClick={view.showChat}>
            {asking ? 'Answer its question' : 'Show the chat'}
          </TextButton>
        </div>
        <Steering mailbox={mailbox} />
        <Notice text={problem} tone="warn" />
        <Failure text={failure} />
      </div>
      <div className="ds-Page">
        <div className="ds-QuestView-columns">
          <div className="ds-QuestView-digest ds-Stack">
            {since !== null && <LiveCard connection={connection} quest={uid} kind="digest" id={String(since)} />}
            {mailbox.verified && knowledge}
          </div>
          {/* Asked for before the tree has come, since the server builds cards in that order. */}
          {(nodes?.some(each => each.measured) ?? true) && (
            <div className="ds-QuestView-results">
              <LiveCard connection={connection} quest={uid} kind="results" id="table" />
            </div>
          )}
          <section className="ds-QuestView-tree ds-Card">
            <span className="ds-Card-title">{mailbox.verified ? 'Tests' : 'Baselines, ideas and slices'}</span>
            {nodes?.length ? (
              <Tree nodes={nodes} selected={selected} onSelect={select} />
            ) : (
              <Muted text={nodes ? 'Nothing has been measured yet.' : 'Loading…'} />
            )}
          </section>
          <section className="ds-QuestView-node ds-Stack" aria-label="The selected node">
            {node ? (
              <NodeView key={node.id} connection={connection} quest={uid} node={node} />
            ) : (
              <Muted text={nodes?.length ? 'Select one for its summary, code and logs.' : ''} />
            )}
          </section>
          {!mailbox.verified && (
            <div className="ds-QuestView-timeline ds-Stack">
              <LiveCard connection={connection} quest={uid} kind="timeline" id="" />
              {knowledge}
            </div>
          )}
        </div>
      </div>
    </ControlsContext.Provider>
  );
}
