import * as React from 'react';

import type { Bar, Bars } from '../wire';

export function BarsView({ block }: { block: Bars }): React.ReactElement {
  return (
    <div className="ds-Bars">
      {block.bars.map((bar, index) => (
        <BarView key={index} bar={bar} />
      ))}
    </div>
  );
}

function BarView({ bar: { label, fraction, detail, tone } }: { bar: Bar }): React.ReactElement {
  const percent = fraction === null ? undefined : Math.round(1000 * Math.min(1, Math.max(0, fraction))) / 10;
  return (
    <div
      className="ds-Bar"
      data-tone={tone}
      role="progressbar"
      aria-label={label || 'Progress'}
      aria-valuemin={0}
      aria-valuemax={100}
      aria-valuenow={percent}
      aria-valuetext={detail || undefined}
    >
      <span className="ds-Bar-label">{label}</span>
      <span className="ds-Bar-detail">{detail}</span>
      <div className="ds-Bar-track">
        <div className="ds-Bar-fill" style={{ width: percent === undefined ? undefined : `${percent}%` }} />
      </div>
    </div>
  );
}
