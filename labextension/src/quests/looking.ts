/** Telling a quest that is being read from one that was merely left on screen overnight. */

import * as React from 'react';

import { Value, useValue } from '../parts/value';
import type { Quests } from './quests';

const AWAY_MS = 60_000;
/** A busy quest grows many times a second, and one mark will do for them all. */
const MARK_MS = 300;

const present = new Value(false);
let leaving: number | undefined;

function noticeInput(): void {
  window.clearTimeout(leaving);
  leaving = window.setTimeout(() => present.set(false), AWAY_MS);
  present.set(!document.hidden);
}

for (const name of ['pointermove', 'pointerdown', 'keydown', 'wheel', 'visibilitychange']) {
  document.addEventListener(name, noticeInput, { capture: true, passive: true });
}
// Opening the page is a sign of life too.
noticeInput();

export function userIsHere(): boolean {
  return present.get();
}

/** Marks a quest as seen up to event `seq`, which is on screen. Pass 0 while nothing is. */
export function useLooking(quests: Quests, uid: string, seq: number): void {
  const looking = useValue(present) && seq > 0;
  const due = React.useRef(0);
  React.useEffect(() => {
    if (!looking) return undefined;
    const mark = () => {
      due.current = performance.now() + MARK_MS;
      quests.markSeen(uid, seq).catch(console.warn);
    };
    const timer = window.setTimeout(mark, due.current - performance.now());
    return () => window.clearTimeout(timer);
  }, [quests, uid, seq, looking]);
}
