import * as React from 'react';

/** Sets what stands between backticks as code. Nothing else in a card's text has any meaning. */
export function Prose({ text }: { text: string }): React.ReactElement {
  return <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}
