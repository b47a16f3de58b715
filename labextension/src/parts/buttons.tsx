import { Button, type LabIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

interface TextProps {
  primary?: boolean;
  busy?: boolean;
  /** Without it, the button submits its form. */
  onClick?: () => void;
  children: React.ReactNode;
}

export function TextButton({ primary = false, busy = false, onClick, children }: TextProps): React.ReactElement {
  return (
    <Button
      type={onClick ? 'button' : 'submit'}
      className={`ds-Button jp-mod-styled ${primary ? 'jp-mod-accept' : ''}`}
      // `disabled` would drop the focus.
      aria-disabled={busy}
      onClick={onClick}
    >
      {children}
    </Button>
  );
}

interface IconProps {
  icon: LabIcon;
  label: string;
  onClick: () => void;
}

export function IconButton({ icon, label, onClick }: IconProps): React.ReactElement {
  return (
    <Button type="button" minimal className="ds-IconButton" title={label} aria-label={label} onClick={onClick}>
      <icon.react tag="span" />
    </Button>
  );
}

export function LinkButton({ onClick, children }: { onClick: () => void; children: React.ReactNode }): React.ReactElement {
  return (
    <button type="button" className="ds-Link" onClick={onClick}>
      {children}
    </button>
  );
}
