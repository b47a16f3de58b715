import type { ThreadRange } from '../client/api';
import { explain } from '../parts/attempt';
import { Value } from '../parts/value';
import type { Item, ThreadPage } from '../wire';

/** However long the thread is, about this many messages are held, and so drawn. */
const MOST = 200;
/** Messages added at a time while scrolling: few enough to draw quickly, and never to push out those in view. */
const STEP = 40;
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

  /** Whether another page fits without pushing one out. */
  get hasRoom(): boolean {
    return weight(this.stretch.get()?.items ?? []) < MOST - 2 * STEP;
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
      if (this.wanted === 'newer' || (!held.detached && this.hasRoom)) return { after: held.last };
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
      this.stretch.set({ ...tail(page, STEP), detached: false });
      return page.last > (held?.last ?? 0);
    }
    if (this.wanted === ('before' in range ? 'older' : 'newer')) this.wanted = null;
    if ('before' in range) {
      // A page that stops short, as in a replay that was wound back, would leave a hole.
      if (page.last !== held.first - 1 || page.first > page.last) return false;
      const kept = head(joined(tail(page, STEP), held), MOST);
      this.stretch.set({ ...kept, detached: held.detached || kept.last < held.last });
    } else {
      if (page.last <= held.last) return false;
      const kept = tail(joined(held, this.following.get() ? page : head(page, STEP)), MOST);
      this.stretch.set({ ...kept, detached: held.detached && kept.last < this.seq });
    }
    return true;
  }
}

function upTo(page: ThreadPage, seq: number): ThreadPage {
  return { first: page.first, last: Math.min(page.last, seq), items: page.items.filter(item => item.seq <= seq) };
}

function from(page: ThreadPage, seq: number): ThreadPage {
  return { first: Math.max(page.first, seq), last: page.last, items: page.items.filter(item => item.seq >= seq) };
}

/** Activity is folded away, and so costs little to draw. */
function weight(items: Item[]): number {
  return items.reduce((sum, item) => sum + (item.kind === 'activity' ? 0.1 : 1), 0);
}

/** The first item that does not fit. */
function overflow(items: Item[], room: number): Item | undefined {
  let sum = 0;
  return items.find(item => (sum += weight([item])) > room);
}

/** Both of these keep all the items of an event or none. */
function head(page: ThreadPage, room: number): ThreadPage {
  return upTo(page, overflow(page.items, room)?.seq ?? page.last);
}

function tail(page: ThreadPage, room: number): ThreadPage {
  return from(page, overflow([...page.items].reverse(), room)?.seq ?? page.first);
}

function joined(above: ThreadPage, below: ThreadPage): ThreadPage {
  return { first: above.first, last: below.last, items: [...above.items, ...below.items] };
}
