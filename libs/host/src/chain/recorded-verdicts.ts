import type { EventName } from 'hookbus';
import { DEFAULT_SETTINGS, decide, type HookSpec } from 'hookbus/internal/contract';
import type { Firing, RecordedVerdict } from './firing.js';

/** Applies verdicts as if their hooks had just given them. A callback's counts only if it would have had its turn. */
export function applyRecorded(firing: Firing, verdicts: readonly RecordedVerdict[]): void {
  for (const { outcome, ...identity } of verdicts) {
    if (identity.kind === 'callback' && firing.callbacksStopped) return;
    const spec: HookSpec = {
      ...DEFAULT_SETTINGS,
      ...identity,
      timeoutMs: 0,
      onFailure: 'abort',
      event: firing.type.name as EventName,
    };
    const call = firing.callFor(spec);
    firing.record(spec, call, { decision: decide(spec, call, outcome), ...outcome });
  }
}
