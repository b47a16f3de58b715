import type { IRenderMime } from '@jupyterlab/rendermime';
import { Widget } from '@lumino/widgets';
import * as React from 'react';
import { createRoot } from 'react-dom/client';

import { type CardFeed, type CardState, refKey } from '../client/feed';
import { CARD_MIME, type Card } from '../wire';
import { CardView, Unreadable } from './card';
import type { CardHost } from './host';
import { readSaved, savedBundle } from './saved';

/**
 * Ties one output to the feed: draws the server's card over the saved one, and saves each milestone.
 *
 * This is no ReactWidget, because that unmounts when detached. A notebook detaches cells that are moved or
 * scrolled away, and their cards must keep their folds and go on saving.
 */
export class CardRenderer extends Widget implements IRenderMime.IRenderer {
  private readonly root = createRoot(this.node);
  private model: IRenderMime.IMimeModel | null = null;
  private saved: Card | string = '';
  private state: CardState = { status: 'waiting' };
  private watched: { key: string; stop: () => void } | null = null;

  constructor(
    private readonly feed: CardFeed,
    private readonly host: CardHost
  ) {
    super();
    this.addClass('ds-CardOutput');
  }

  /** Also called after each of our own saves, and with a new model when the notebook's trust changes. */
  renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    this.model = model;
    this.saved = readSaved(model.data[CARD_MIME]);
    const ref = typeof this.saved === 'string' ? null : this.saved.ref;
    if (ref === null) {
      this.unwatch();
    } else if (refKey(ref) !== this.watched?.key) {
      this.unwatch();
      this.watched = { key: refKey(ref), stop: this.feed.watch(ref, state => this.draw(state)) };
    }
    this.draw(this.state);
    return Promise.resolve();
  }

  override dispose(): void {
    if (this.isDisposed) return;
    this.unwatch();
    this.root.unmount();
    super.dispose();
  }

  private unwatch(): void {
    this.watched?.stop();
    this.watched = null;
    this.state = { status: 'waiting' };
  }

  private draw(state: CardState): void {
    this.state = state;
    this.root.render(
      typeof this.saved === 'string' ? (
        <Unreadable reason={this.saved} />
      ) : (
        <CardView key={this.watched?.key} saved={this.saved} state={state} host={this.host} />
      )
    );
    // The cell may be in the middle of adding this output, and a write made then would not reach the file.
    queueMicrotask(() => this.saveMilestone());
  }

  /** Any write marks the notebook as changed, so ticks are never written. */
  private saveMilestone(): void {
    const { model, saved, state } = this;
    if (model === null || typeof saved === 'string' || state.status !== 'live') return;
    if (state.milestone === null || state.milestone.card.milestone === saved.milestone) return;
    // Not every owner of an output draws it again after a write.
    this.saved = state.milestone.card;
    model.setData({ data: savedBundle(state.milestone) });
  }
}
