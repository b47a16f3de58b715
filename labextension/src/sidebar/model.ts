import { Token } from '@lumino/coreutils';

import type { MailboxHost } from '../mailbox/context';
import { Value } from '../parts/value';
import type { Quests } from '../quests/quests';
import type { QuestRow, Setup } from '../wire';

export const TABS = ['Chat', 'Jobs', 'Results', 'Budget'] as const;

export type Page =
  | { name: 'list' | 'new' | 'tasks' | 'setup' }
  | { name: 'manage'; uid: string }
  | { name: 'quest'; uid: string; tab: (typeof TABS)[number] };

/** Where a new quest would work. */
export interface Place {
  folder: string;
  kernel: string | null;
}

/** What the sidebar needs from the application around it. */
export interface SidebarHost extends MailboxHost {
  reveal: () => void;
  place: () => Place;
  openQuestView: (uid: string) => void;
}

/** What the sidebar shows, which commands can change. */
export class Sidebar {
  readonly page = new Value<Page>({ name: 'list' });
  readonly visible = new Value(false);
  readonly search = new Value('');
  readonly setup = new Value<Setup | null>(null);

  constructor(
    readonly quests: Quests,
    readonly host: SidebarHost
  ) {
    this.visible.subscribe(this.refreshSetup);
    quests.connection.socket.opened.connect(this.refreshSetup);
  }

  /** The model may have been set up in a terminal meanwhile. */
  readonly refreshSetup = (): void => {
    if (this.visible.get()) this.quests.connection.api.setup().then(setup => this.setup.set(setup), console.warn);
  };

  get chosen(): QuestRow | undefined {
    const page = this.page.get();
    return 'uid' in page ? this.quests.row(page.uid) : undefined;
  }

  show(page: Page): void {
    this.page.set(page);
    this.host.reveal();
  }

  showQuest(uid: string): void {
    this.show({ name: 'quest', uid, tab: 'Chat' });
  }

  /** Shows the quest with the focus in its composer. */
  writeTo(uid: string): void {
    this.showQuest(uid);
    this.quests.draft(uid).wantsFocus.set(true);
  }
}

export const ISidebar = new Token<Sidebar>('ds-jupyter:ISidebar', 'The sidebar of quests.');
