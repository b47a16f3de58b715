import * as React from 'react';

interface Props<T extends string> {
  names: readonly T[];
  current: T;
  onChange: (name: T) => void;
  /** Shown after a tab's name, unless zero. */
  counts: Partial<Record<T, number>>;
  children: React.ReactNode;
}

export function Tabs<T extends string>({ names, current, onChange, counts, children }: Props<T>): React.ReactElement {
  const id = React.useId();
  const onKeyDown = (event: React.KeyboardEvent) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = step && names.at((names.indexOf(current) + step) % names.length);
    if (!next) return;
    onChange(next);
    document.getElementById(id + next)?.focus();
  };
  return (
    <>
      <div className="ds-Tabs" role="tablist" onKeyDown={onKeyDown}>
        {names.map(name => (
          <button
            key={name}
            id={id + name}
            type="button"
            role="tab"
            aria-selected={name === current}
            tabIndex={name === current ? 0 : -1}
            onClick={() => onChange(name)}
          >
            {name} {Boolean(counts[name]) && <span className="ds-Count">{counts[name]}</span>}
          </button>
        ))}
      </div>
      <div className="ds-TabPanel" role="tabpanel" aria-labelledby={id + current}>
        {children}
      </div>
    </>
  );
}
