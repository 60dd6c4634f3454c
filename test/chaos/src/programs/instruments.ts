import { setTimeout as delay } from 'node:timers/promises';
import type { InvocationContext } from 'hookbus';
import { type Origin, openJournal } from '../journal.js';
import type { Order } from '../order.js';
import { describePerson } from '../people.js';

/** What the run can ask of a worker. Each gets one answer: its memory in bytes. */
export type Command =
  | { readonly do: 'weigh' }
  | { readonly do: 'slow'; readonly ms: number }
  /** Answered when the next hook has begun, just before the worker sends itself the signal. */
  | { readonly do: 'strike'; readonly signal: NodeJS.Signals };

export const record = openJournal(process.env.CHAOS_FOLDER as string, process.env.CHAOS_NAME as string);

let slowMs = 0;
let strike: NodeJS.Signals | undefined;

process.on('message', (command: Command) => {
  if (command.do === 'strike') return void (strike = command.signal);
  if (command.do === 'slow') slowMs = command.ms;
  else globalThis.gc?.();
  answer();
});

function answer(): void {
  const { heapUsed, external } = process.memoryUsage();
  process.send?.(heapUsed + external);
}

/** Called in the middle of each remote hook, which is where a signal does the most harm. */
export async function suffer(): Promise<void> {
  const signal = strike;
  strike = undefined;
  if (signal) {
    answer();
    process.kill(process.pid, signal);
  }
  if (slowMs > 0) await delay(slowMs);
}

/** Stops the whole process, probes included, if the call asks that of this service. */
export function blockIfAsked(service: string, input: Readonly<Record<string, unknown>>): void {
  const { blocks } = input as Pick<Order, 'blocks'>;
  if (blocks?.service === service) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blocks.ms);
}

export function originOf({ context }: { context: InvocationContext }): Origin {
  const order = context.attributes.order as string;
  return { order, invocation: context.invocationId, caller: describePerson(context) };
}

export function about(event: { context: InvocationContext; type: string; id: string; stepId: string }) {
  return { ...originOf(event), event: event.type, eventId: event.id, stepId: event.stepId };
}
