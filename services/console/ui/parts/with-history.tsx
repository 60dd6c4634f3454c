import type { ReactNode } from 'react';
import { type Reply, useApi } from '../base/api.js';
import { Empty, Loaded } from './states.js';

const EXAMPLE = `// decision-log.ts
import { DecisionLog } from 'hookbus/guards';

export default new DecisionLog({ attributes: ['tenant'] });`;

/** For a screen that is drawn from the history. Where there is none, it says how to start one. */
export function WithHistory({ children }: { children: (history: NonNullable<Reply<'history'>>) => ReactNode }) {
  return (
    <Loaded query={useApi('history', {}, 3000)}>
      {(history) =>
        history ? (
          children(history)
        ) : (
          <Empty title="No run has been recorded">
            <p>
              Save this file, and run it with <code>hookbus worker</code>, or add it to <code>hookbus dev</code>. Each
              run then appears here.
            </p>
            <pre>{EXAMPLE}</pre>
          </Empty>
        )
      }
    </Loaded>
  );
}
