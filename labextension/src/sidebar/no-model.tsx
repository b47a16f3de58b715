import * as React from 'react';

import { Fold } from '../parts/fold';
import { useValue } from '../parts/value';
import type { Sidebar } from './model';
import { SetupForm } from './setup';

/** The setup form in place, so that nothing typed on the page is lost on the way to it. */
export function NoModel({ sidebar }: { sidebar: Sidebar }): React.ReactElement | null {
  const setup = useValue(sidebar.setup);
  if (setup?.model !== null) return null;
  return (
    <div className="ds-Text" data-style="notice" data-tone="warn">
      <Fold title="No model is set up">
        <SetupForm sidebar={sidebar} setup={setup} />
      </Fold>
    </div>
  );
}
