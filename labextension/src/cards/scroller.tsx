import * as React from 'react';

/** Fractional zoom leaves a box that is scrolled to its end a few pixels short. */
const SLACK_PX = 8;

interface Props {
  className: string;
  label: string;
  /** Keeps the end in view as content arrives, unless the user has scrolled up to read. */
  follow?: boolean;
  children: React.ReactNode;
}

/** A box of bounded size, which is a tab stop only while there is something to scroll to. */
export function Scroller({ className, label, follow = false, children }: Props): React.ReactElement {
  const box = React.useRef<HTMLDivElement>(null);
  const atEnd = React.useRef(true);

  React.useLayoutEffect(() => {
    const node = box.current;
    if (node === null) return undefined;
    // An observer reports once on starting, after layout, so that many cards updating cost one reflow.
    // It reports again when a cell that was out of view, and so had no size, comes back.
    const observer = new ResizeObserver(() => {
      node.tabIndex = node.scrollHeight > node.clientHeight || node.scrollWidth > node.clientWidth ? 0 : -1;
      if (follow && atEnd.current) node.scrollTop = node.scrollHeight;
    });
    observer.observe(node);
    return () => observer.disconnect();
  }, [children, follow]);

  const lastTop = React.useRef(0);
  const onScroll = ({ currentTarget: node }: React.UIEvent) => {
    // The event for our own scrolling can arrive after more content, so only moving up lets go of the end.
    if (node.scrollHeight - node.scrollTop - node.clientHeight <= SLACK_PX) atEnd.current = true;
    else if (node.scrollTop < lastTop.current) atEnd.current = false;
    lastTop.current = node.scrollTop;
  };
  return (
    <div ref={box} className={`ds-Scroller ${className}`} role="group" aria-label={label} onScroll={onScroll}>
      {children}
    </div>
  );
}
