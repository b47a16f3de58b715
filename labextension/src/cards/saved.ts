/** The copy of a card that a notebook holds. Anyone may have written it. */

import type { PartialJSONObject } from '@lumino/coreutils';

import type { Milestone } from '../client/feed';
import { isObject } from '../read';
import { type Block, CARD_MIME, type Card, readCard } from '../wire';

const VERSION: Card['version'] = 1;
/** Characters of JSON, pictures aside. Laying out much more than this freezes the tab. */
const MAX_SIZE = 500_000;
/** A ref travels over the socket that all cards share, so it must be short and valid Unicode. */
const REF_PART = /^\P{Surrogate}{0,256}$/u;

const DAMAGED = 'This ds_jupyter card cannot be read. Run its cell to draw it again.';
const NEWER = 'This card was saved by a newer ds_jupyter. Upgrade ds_jupyter to see it.';
const TOO_LARGE = { type: 'text', style: 'muted', text: 'The saved copy of this card is too large to show.' };

/** Returns the card, or one line that says why there is none. */
export function readSaved(payload: unknown): Card | string {
  if (!isObject(payload)) return DAMAGED;
  if (typeof payload.version === 'number' && payload.version > VERSION) return NEWER;
  try {
    // A card that is merely large keeps its header, and so can still go live.
    const card = readCard(fits(payload) ? payload : { ...payload, blocks: [TOO_LARGE] });
    return fits(card) && REF_PART.test(card.ref.quest) && REF_PART.test(card.ref.id) ? card : DAMAGED;
  } catch {
    return DAMAGED;
  }
}

function fits(card: object): boolean {
  const json = JSON.stringify(card, (key, value: unknown) => (key === 'source' ? '' : value));
  return json.length <= MAX_SIZE;
}

export function savedBundle({ card, html, text }: Milestone): PartialJSONObject {
  const payload: unknown = { ...card, blocks: withoutControls(card.blocks) };
  return { [CARD_MIME]: payload as PartialJSONObject, 'text/html': html, 'text/plain': text };
}

function withoutControls(blocks: Block[]): Block[] {
  return blocks
    .filter(block => block.type !== 'actions' && block.type !== 'player')
    .map(block => (block.type === 'section' ? { ...block, blocks: withoutControls(block.blocks) } : block));
}
