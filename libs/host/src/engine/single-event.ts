import type { EventType, InvocationContext } from 'hookbus';
import type { Hook, Verdict } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';
import { Chain, type Instruments } from '../chain/chain.js';
import { type Fired, type FiringOptions, Step } from '../chain/firing.js';

/** One event, with all the state that the rest of its invocation would have left for it. */
export interface SingleEvent extends Pick<FiringOptions, 'approvals' | 'recorded'> {
  readonly type: EventType;
  /** The event's fields. The state that hooks share, such as `notes`, is what the first hook finds. */
  readonly fields: Readonly<Fields>;
  readonly context: InvocationContext;
  readonly stepId: string;
  /** What a hook's `tools` option is matched against. */
  readonly toolNames?: readonly string[];
}

export interface SingleEventRun {
  readonly fired: Fired;
  /** Each hook that ran, in the order in which they ended. */
  readonly hops: readonly { readonly hook: Hook; readonly verdict: Verdict }[];
}

/** Fires an event outside any invocation. It resolves once every hook has ended, shadow hooks and observers too. */
export async function fireSingleEvent(hooks: readonly Hook[], event: SingleEvent): Promise<SingleEventRun> {
  const { type, fields, context, stepId, toolNames = [], approvals, recorded } = event;
  const hops: SingleEventRun['hops'][number][] = [];
  const started: Promise<unknown>[] = [];
  const instruments: Instruments = {
    hop(hook, run) {
      const ended = run();
      started.push(ended.then((verdict) => hops.push({ hook, verdict })));
      return ended;
    },
  };
  const sources = [{ open: async () => ({ hooks, close: async () => {} }) }];
  const { signal } = new AbortController();
  const conversation = { state: fields.conversationState as Fields | undefined };
  const chain = await Chain.open({ sources, context, signal, instruments, conversation });
  chain.invocationState = (fields.invocationState ?? {}) as Fields;
  const step = new Step([...toolNames], stepId);
  step.notes = (fields.notes ?? {}) as Fields;
  const fired = await chain.fire(type, fields, { step, approvals, recorded });
  // Without this wait, closing would report a slow shadow hook as pending.
  await Promise.all(started);
  await chain.close();
  return { fired, hops };
}
