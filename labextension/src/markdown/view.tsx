import * as React from 'react';

import type { Markdown } from './render';

interface Props {
  markdown: Markdown;
  text: string;
  /** Off for half-written text, and for the runtime's, whose dollars are money. */
  maths?: boolean;
}

export const MarkdownView = React.memo(function MarkdownView({ markdown, text, maths = true }: Props) {
  const box = React.useRef<HTMLDivElement>(null);
  React.useLayoutEffect(() => {
    const node = box.current;
    if (node === null) return undefined;
    let current = true;
    const show = (content: DocumentFragment | null) => {
      if (!current) return;
      node.dataset.plain = String(content === null);
      node.replaceChildren(content ?? text);
      if (content && maths) markdown.typeset(node);
    };
    // The parser takes a while to load. Later, as a draft grows, its last rendering stays up meanwhile.
    if (!node.hasChildNodes()) show(null);
    markdown.parse(text).then(show, () => show(null));
    return () => {
      current = false;
    };
  }, [markdown, text, maths]);
  return <div ref={box} className="ds-Markdown" />;
});
