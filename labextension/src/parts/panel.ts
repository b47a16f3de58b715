import { ReactWidget } from '@jupyterlab/ui-components';
import type { Message } from '@lumino/messaging';

import { Value } from './value';

/** A widget that takes the focus when it is activated, and tells its components whether it is on screen. */
export abstract class Panel extends ReactWidget {
  constructor(
    className: string,
    readonly shown = new Value(false)
  ) {
    super();
    this.addClass('ds-Panel');
    this.addClass(className);
    this.node.tabIndex = -1;
  }

  protected override onAfterAttach(message: Message): void {
    super.onAfterAttach(message);
    this.shown.set(this.isVisible);
  }

  protected override onAfterShow(): void {
    this.shown.set(true);
  }

  protected override onAfterHide(): void {
    this.shown.set(false);
  }

  protected override onActivateRequest(): void {
    if (!this.node.contains(document.activeElement)) this.node.focus();
  }
}

/** A tab, which is gone for good once it is closed. */
export abstract class ClosablePanel extends Panel {
  constructor(className: string) {
    super(className);
    this.title.closable = true;
  }

  protected override onCloseRequest(): void {
    this.dispose();
  }
}
