import type { Hook } from 'hookbus/internal/contract';
import { type Fields, isPlainObject } from 'hookbus/internal/values';

/**
 * A provider that stores conversations may have any name, and can't know that a sub-agent's pause and state are its
 * parent's. What it restores for one is stale or empty, and would wipe the state of the caller's conversation. So a
 * callback that restores a pause restores nothing, and no other can take a key out of the state.
 */
export function withoutRestoring(hook: Hook): Hook {
  const { spec, remote } = hook;
  if (spec.event !== 'BeforeInvocation' || spec.kind !== 'callback' || !spec.history) return hook;
  const run: Hook['run'] = async (call, halt) => {
    const outcome = await hook.run(call, halt);
    if (!('changes' in outcome)) return outcome;
    const { pending, history: _history, conversationState, ...others } = outcome.changes;
    if (pending) return { ...outcome, changes: others };
    if (!isPlainObject(conversationState)) return outcome;
    const kept = { ...(call.fields.conversationState as Fields), ...conversationState };
    return { ...outcome, changes: { ...outcome.changes, conversationState: kept } };
  };
  return { spec, remote, run };
}
