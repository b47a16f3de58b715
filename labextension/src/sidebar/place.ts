import * as React from 'react';

import type { Place, Sidebar } from './model';

/** Where a new quest would work, and a function that looks it up again, for when the user comes back to the page. */
export function usePlace(sidebar: Sidebar): [Place, () => void] {
  const [place, setPlace] = React.useState(sidebar.host.place);
  const locate = React.useCallback(() => setPlace(sidebar.host.place()), [sidebar]);
  React.useEffect(() => sidebar.visible.subscribe(locate), [sidebar, locate]);
  return [place, locate];
}
