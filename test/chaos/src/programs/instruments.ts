import { setTimeout as delay } from 'node:timers/promises';
import type { InvocationContext } from 'hookbus';
import { openJournal } from '../journal.js';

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

export function orderOf({ context }: { context: InvocationContext }): string {
  return context.attributes.order as string;
}

export function about(event: { context: InvocationContext; type: string; id: string; stepId: string }) {
  return { order: orderOf(event), event: event.type, eventId: event.id, stepId: event.stepId };
}
