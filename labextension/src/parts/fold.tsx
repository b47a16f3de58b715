import { caretDownIcon, caretRightIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

interface Props {
  title: React.ReactNode;
  className?: string;
  children: React.ReactNode;
}

/** What is folded away is not in the DOM. */
export function Fold({ title, className = '', children }: Props): React.ReactElement {
  const [open, setOpen] = React.useState(false);
  const caret = open ? caretDownIcon : caretRightIcon;
  return (
    <div className={`ds-Fold ${className}`}>
      <button type="button" className="ds-Section-toggle" aria-expanded={open} onClick={() => setOpen(!open)}>
        <caret.react tag="span" className="ds-Section-caret" />
        {title}
      </button>
      {open && <div className="ds-Section-body">{children}</div>}
    </div>
  );
}
