import * as React from 'react';

import { Panel } from '../parts/panel';
import { useValue } from '../parts/value';
import { QuestList } from './list';
import { ManagePage } from './manage';
import type { Sidebar } from './model';
import { NewQuestPage } from './new-quest';
import { QuestPage } from './quest';
import { SetupPage } from './setup';

export class SidebarWidget extends Panel {
  constructor(private readonly sidebar: Sidebar) {
    super('ds-Sidebar', sidebar.visible);
  }

  protected render(): React.ReactElement {
    return <CurrentPage sidebar={this.sidebar} node={this.node} />;
  }
}

function CurrentPage({ sidebar, node }: { sidebar: Sidebar; node: HTMLElement }): React.ReactElement {
  const page = useValue(sidebar.page);
  // The button that led to another page is gone, and the keyboard should carry on from here.
  React.useEffect(() => {
    if (document.activeElement === document.body && sidebar.visible.get()) node.focus();
  }, [sidebar, node, page.name]);

  switch (page.name) {
    case 'list':
      return <QuestList sidebar={sidebar} />;
    case 'new':
    case 'tasks':
      return <NewQuestPage sidebar={sidebar} page={page.name} />;
    case 'setup':
      return <SetupPage sidebar={sidebar} />;
    case 'manage':
      return <ManagePage key={page.uid} sidebar={sidebar} uid={page.uid} />;
    case 'quest':
      return <QuestPage key={page.uid} sidebar={sidebar} page={page} />;
  }
}
