import type { ThreadWindow } from './window';

/** Fractional zoom leaves a box that is scrolled to its end a few pixels short. */
const SLACK_PX = 8;
/** The next page is asked for this far ahead, so that it is there before the user is. */
const LOOKAHEAD_PX = 800;

/**
 * Keeps the thread still under the reader while pages come and go and Markdown takes shape, keeps the end in
 * view while it is followed, and asks for more near either edge. Not every browser anchors scrolling by itself.
 */
export class ScrollAnchor {
  private anchors: { node: HTMLElement; top: number }[] = [];
  private lastTop = 0;
  private readonly observer = new ResizeObserver(() => {
    this.settle();
    if (this.box.clientHeight > 0 && this.atLiveEnd()) this.thread.followEnd();
  });
  private readonly unsubscribe: () => void;

  constructor(
    private readonly box: HTMLElement,
    private readonly list: HTMLElement,
    private readonly thread: ThreadWindow
  ) {
    this.observer.observe(box);
    this.observer.observe(list);
    box.addEventListener('scroll', this.onScroll, { passive: true });
    list.addEventListener('click', this.onClick);
    this.unsubscribe = thread.following.subscribe(() => this.settle());
  }

  dispose(): void {
    this.observer.disconnect();
    this.box.removeEventListener('scroll', this.onScroll);
    this.list.removeEventListener('click', this.onClick);
    this.unsubscribe();
  }

  /** After any change of the content. */
  settle(): void {
    const { box } = this;
    if (box.clientHeight === 0) return;
    if (this.thread.following.get()) {
      box.scrollTop = box.scrollHeight;
    } else {
      const anchor = this.anchors.find(({ node }) => node.isConnected);
      // By the difference, so that scrolling which has not been reported yet is not undone.
      if (anchor && anchor.node.offsetTop !== anchor.top) box.scrollTop += anchor.node.offsetTop - anchor.top;
    }
    this.note();
  }

  private readonly onScroll = (): void => {
    const { box, thread } = this;
    if (box.clientHeight === 0) return;
    const wentUp = box.scrollTop < this.lastTop;
    if (this.atLiveEnd()) thread.followEnd();
    else if (wentUp && this.below() > SLACK_PX) thread.following.set(false);
    if (!thread.following.get()) this.settle();
  };

  /** What the user unfolds must not be scrolled away. If it all fits, following resumes by itself. */
  private readonly onClick = ({ target }: Event): void => {
    if (target instanceof Element && target.closest('[aria-expanded=false]')) this.thread.following.set(false);
  };

  private atLiveEnd(): boolean {
    return this.below() <= SLACK_PX && !this.thread.stretch.get()?.detached;
  }

  private below(): number {
    return this.box.scrollHeight - this.box.scrollTop - this.box.clientHeight;
  }

  private note(): void {
    const { box, thread } = this;
    const rows = [...this.list.children] as HTMLElement[];
    const top = (this.lastTop = box.scrollTop);
    const index = rows.findIndex(row => row.offsetTop + row.offsetHeight > top);
    // The first row may be a group that the page above will join.
    this.anchors = rows.slice(index, index + 3).map(node => ({ node, top: node.offsetTop }));

    const stretch = thread.stretch.get();
    if (!stretch) return;
    // A thread of folded activity can be short however much of it is held, and must not page on for ever.
    const paging = box.scrollHeight > box.clientHeight + 2 * LOOKAHEAD_PX;
    if (stretch.first > 1 && top < LOOKAHEAD_PX && (paging || thread.hasRoom)) thread.want('older');
    else if (stretch.detached && paging && this.below() < LOOKAHEAD_PX) thread.want('newer');
  }
}
