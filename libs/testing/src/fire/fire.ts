import { randomUUID } from 'node:crypto';
import {
  type Decision,
  type EventType,
  HookError,
  type HookProvider,
  type HookRef,
  type Interrupt,
  type Message,
  SetupError,
  type ToolUse,
  toolUsesOf,
} from 'hookbus';
import type { SharedState, SingleEvent, SingleEventRun } from 'hookbus/internal/chain';
import { type FieldsOf, HOOK_EVENTS } from 'hookbus/internal/events';
import { copy, type Fields } from 'hookbus/internal/values';
import { runAnswering } from './answering.js';
import { completeEvent, type EventInput } from './event-input.js';
import { catchingLateWrites } from './late-writes.js';
import { checkFailure, contextFor, type FireOptions, readOptions } from './options.js';

export interface FireResult<T extends EventType> {
  /** What the agent would go by. `unmatched`: each hook's `tools` or `agents` ruled it out, so none ran. */
  readonly outcome: 'passed' | 'unmatched' | 'cancelled' | 'interrupted' | 'failed';
  /** The event's fields as the hooks left them. */
  readonly event: FieldsOf<T> & SharedState;
  readonly decisions: Decision[];
  readonly cancelledBy?: HookRef;
  /** The questions that are left unanswered, and the first of them. */
  readonly interrupts: Interrupt[];
  readonly interrupt?: Interrupt;
  /** Only with `expectFailure`. */
  readonly failure?: HookError;
}

/**
 * Fires one event at providers as an agent would over the bus, but in this process. Rejects with a `HookError` if any
 * hook fails, even one that an agent would go on without, and with a `SetupError` for input that no agent would send.
 */
export async function fire<T extends EventType>(
  providers: HookProvider | readonly HookProvider[],
  type: T,
  input: NoInfer<EventInput<T>> = {},
  options: FireOptions = {},
): Promise<FireResult<T>> {
  if (!HOOK_EVENTS.some(({ name }) => name === type?.name)) {
    throw new SetupError('fire() got no event. Pass one that "hookbus" exports, such as BeforeToolCallEvent.');
  }
  const { answers = {}, approver = {}, expectFailure, ...settings } = readOptions(options);
  const plan = planFor(type, completeEvent(type, input), settings);
  const run = await catchingLateWrites(plan.context, () =>
    runAnswering([providers].flat(), plan, { answers, approver }),
  );

  const failure = run.fired.failure ?? firstFailure(run);
  checkFailure(type.name, failure, expectFailure);

  const { fields, cancellation, interrupts } = run.fired;
  return {
    outcome: outcomeOf(run),
    event: copy(fields) as FireResult<T>['event'],
    decisions: run.fired.decisions ?? [],
    interrupts: [...interrupts],
    ...(cancellation && { cancelledBy: cancellation.by }),
    ...(interrupts[0] && { interrupt: interrupts[0] }),
    ...(failure && { failure }),
  };
}

function planFor(type: EventType, fields: Fields, options: FireOptions): SingleEvent {
  const { stepId = randomUUID(), toolNames = toolNamesIn(type, fields) } = options;
  return { type, fields, context: contextFor(options), stepId, toolNames };
}

function toolNamesIn(type: EventType, { toolUse, requestedTool, message, history }: Fields): string[] {
  if (toolUse) return [(toolUse as ToolUse).name, ...(requestedTool ? [requestedTool as string] : [])];
  const calling = type.name === 'AfterTools' ? (history as Message[]).at(-2) : (message as Message | undefined);
  return toolUsesOf(calling).map(({ name }) => name);
}

/** It may be that of a hook which an agent would go on without. */
function firstFailure({ hops }: SingleEventRun): HookError | undefined {
  for (const { hook, verdict } of hops) {
    const { service, name, event } = hook.spec;
    if (verdict.failure) return new HookError({ service, hook: name, event }, verdict.failure);
  }
  return undefined;
}

function outcomeOf({ fired, hops }: SingleEventRun): FireResult<EventType>['outcome'] {
  if (fired.failure) return 'failed';
  if (fired.cancellation) return 'cancelled';
  if (fired.interrupts.length > 0) return 'interrupted';
  return hops.length > 0 ? 'passed' : 'unmatched';
}
