import type { ThreadRange } from '../client/api';
import { explain } from '../parts/attempt';
import { Value } from '../parts/value';
import type { ThreadPage } from '../wire';

/** However long the thread is, about this many items are held, and so drawn. */
const MOST_ITEMS = 300;
/** Events. Beyond this, loading the end is quicker than paging up to it. */
const FAR = 500;
const RETRY_MS = 2000;

export interface Stretch extends ThreadPage {
  /** Whether newer items were left out, because the user is reading further up. */
  detached: boolean;
}

/**
 * An unbroken stretch of a quest's thread. One request is out at a time, each starts where the stretch ends, and
 * nothing past the mailbox's `seq` is kept. So no item is missed or doubled, whatever the connection does.
 */
export class ThreadWindow {
  readonly stretch = new Value<Stretch | null>(null);
  readonly failure = new Value('');
  /** Whether the user is at the live end. */
  readonly following = new Value(true);

  private seq = 0;
  private wanted: 'older' | 'newer' | null = null;
  private busy = false;
  private retry: number | undefined;

  constructor(private readonly fetchPage: (range: ThreadRange) => Promise<ThreadPage>) {}

  /** Whether another page is likely to fit without pushing one out. */
  get hasRoom(): boolean {
    return (this.stretch.get()?.items.length ?? 0) <= MOST_ITEMS / 3;
  }

  /** The thread now ends at `seq`. */
  moveTo(seq: number): void {
    this.seq = seq;
    const held = this.stretch.get();
    if (held && held.last > seq) {
      const kept = held.first <= seq ? { ...upTo(held, seq), detached: false } : null;
      if (!kept) this.following.set(true);
      this.stretch.set(kept);
    }
    void this.catchUp();
  }

  want(direction: 'older' | 'newer'): void {
    this.wanted = direction;
    void this.catchUp();
  }

  followEnd(): void {
    this.following.set(true);
    void this.catchUp();
  }

  /** Asks for nothing more until `moveTo` is called again. */
  rest(): void {
    this.seq = 0;
    window.clearTimeout(this.retry);
  }

  private async catchUp(): Promise<void> {
    if (this.busy) return;
    this.busy = true;
    window.clearTimeout(this.retry);
    try {
      for (let range = this.next(); range; range = this.next()) {
        const held = this.stretch.get();
        const page = await this.fetchPage(range);
        this.failure.set('');
        // A replay that was wound back meanwhile has made the page useless.
        if (held === this.stretch.get() && !this.take(range, page)) break;
      }
    } catch (error) {
      this.failure.set(explain(error));
    } finally {
      this.busy = false;
    }
    if (this.next()) this.retry = window.setTimeout(() => void this.catchUp(), RETRY_MS);
  }

  private next(): ThreadRange | null {
    const held = this.stretch.get();
    if (this.seq === 0) return null;
    if (held === null) return 'end';
    if (held.last < this.seq) {
      if (this.following.get()) return held.detached || this.seq - held.last > FAR ? 'end' : { after: held.last };
      if (this.wanted === 'newer' || (!held.detached && held.items.length < MOST_ITEMS)) return { after: held.last };
      // Making room would take away what the user is reading.
      if (!held.detached) this.stretch.set({ ...held, detached: true });
    }
    return this.wanted === 'older' && held.first > 1 ? { before: held.first } : null;
  }

  /** Whether the page brought anything. */
  private take(range: ThreadRange, fetched: ThreadPage): boolean {
    const held = this.stretch.get();
    const page = upTo(fetched, this.seq);
    if (range === 'end' || held === null) {
      if (page.first > page.last) return false;
      this.stretch.set({ ...page, detached: false });
      return page.last > (held?.last ?? 0);
    }
    if (this.wanted === ('before' in range ? 'older' : 'newer')) this.wanted = null;
    this.stretch.set('before' in range ? withOlder(held, page) : withNewer(held, page, this.seq));
    return 'before' in range ? page.first < held.first : page.last > held.last;
  }
}

function upTo(page: ThreadPage, seq: number): ThreadPage {
  return { first: page.first, last: Math.min(page.last, seq), items: page.items.filter(item => item.seq <= seq) };
}

function withOlder(held: Stretch, page: ThreadPage): Stretch {
  const items = [...page.items.filter(item => item.seq < held.first), ...held.items];
  const joined = { ...held, items, first: Math.min(page.first, held.first) };
  const dropped = items[room(page)];
  return dropped ? { ...upTo(joined, dropped.seq - 1), detached: true } : joined;
}

function withNewer(held: Stretch, page: ThreadPage, seq: number): Stretch {
  const items = [...held.items, ...page.items.filter(item => item.seq > held.last)];
  const last = Math.max(page.last, held.last);
  const dropped = items.at(-room(page) - 1);
  const first = dropped ? dropped.seq + 1 : held.first;
  return { items: items.filter(item => item.seq >= first), first, last, detached: held.detached && last < seq };
}

/** A large page must not push out the items that are in view. */
function room(page: ThreadPage): number {
  return Math.max(MOST_ITEMS, 2 * page.items.length);
}
