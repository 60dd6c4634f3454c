import { type Decision, type EventType, type InvocationContext, type Message, ModelTextEvent } from 'hookbus';
import type { Hook, Verdict } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';
import { Chain, type Instruments, type SharedState } from '../chain/chain.js';
import { type Fired, type FiringOptions, Step } from '../chain/firing.js';
import { TextStream } from '../text/text-stream.js';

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
  const { type, fields, approvals, recorded } = event;
  const hops: SingleEventRun['hops'][number][] = [];
  const started: Promise<unknown>[] = [];
  const instruments: Instruments = {
    hop(hook, run) {
      const ended = run();
      started.push(ended.then((verdict) => hops.push({ hook, verdict })));
      return ended;
    },
  };
  const { chain, step } = await openChain(hooks, event, instruments);
  const fired = await chain.fire(type, fields, { step, approvals, recorded });
  // Without this wait, closing would report a slow shadow hook as pending.
  await Promise.all(started);
  await chain.close();
  return { fired, hops };
}

export interface TextStreamRun extends Pick<Fired, 'failure' | 'cancellation'> {
  /** What the hooks let go, in the pieces in which a caller would have got it. */
  readonly released: readonly string[];
  /** One for each hook, in running order. */
  readonly decisions: readonly Decision[];
  readonly state: SharedState;
}

/** Streams one block of text through the hooks on ModelText. Each chunk waits until they have dealt with the one before. */
export async function runTextStream(
  hooks: readonly Hook[],
  chunks: readonly string[],
  start: Pick<SingleEvent, 'fields' | 'context' | 'stepId'>,
): Promise<TextStreamRun> {
  const { chain, step } = await openChain(hooks, start);
  const released: string[] = [];
  const history = (start.fields.history ?? []) as Message[];
  const onText = (text: string) => void released.push(text);
  const stream = new TextStream(chain, { hooks: chain.hooksOn(ModelTextEvent.name), step, history, onText });
  for (const [index, chunk] of chunks.entries()) {
    if (index > 0) await stream.caughtUp();
    stream.write(chunk);
  }
  stream.endBlock();
  const { verdicts, failure, cancellation } = await stream.finish();
  const decisions = await Promise.all(verdicts.map(async ({ verdict }) => (await verdict).decision));
  await chain.close();
  return { released, decisions, failure, cancellation, state: chain.sharedState(step) };
}

async function openChain(
  hooks: readonly Hook[],
  { fields, context, stepId, toolNames = [] }: Omit<SingleEvent, 'type'>,
  instruments?: Instruments,
): Promise<{ chain: Chain; step: Step }> {
  const sources = [{ open: async () => ({ hooks, close: async () => {} }) }];
  const { signal } = new AbortController();
  const conversation = { state: fields.conversationState as Fields | undefined };
  const chain = await Chain.open({ sources, context, signal, instruments, conversation });
  chain.invocationState = (fields.invocationState ?? {}) as Fields;
  const step = new Step([...toolNames], stepId);
  step.notes = (fields.notes ?? {}) as Fields;
  return { chain, step };
}
