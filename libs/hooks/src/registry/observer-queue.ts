import { setTimeout as delay } from 'node:timers/promises';
import { withDeadline } from '../chain/deadline.js';
import { copy } from '../data/value.js';
import type { Hook, HookCall, Outcome } from '../hook.js';

const MAX_BACKLOG = 10_000;
const RETRY_DELAYS_MS = [100, 500, 2000];

/** The backlog of one observer in the agent's own process. Unlike a worker's, it dies with the process. */
export class ObserverQueue {
  #backlog = 0;
  #last: Promise<void> = Promise.resolve();

  /** A hook that queues each event for `observer`. */
  wrap(observer: Hook): Hook {
    return { spec: observer.spec, remote: false, run: async (call) => this.#enqueue(observer, call) };
  }

  #enqueue(observer: Hook, call: HookCall): Outcome {
    if (this.#backlog >= MAX_BACKLOG) {
      const detail = `is ${MAX_BACKLOG} events behind. Make it faster, or run it as a worker.`;
      return { failure: { code: 'overloaded', detail } };
    }
    // It may wait past the invocation, after which the caller is free to edit the messages.
    const own = { ...call, fields: copy(call.fields) };
    const turn = observer.spec.ordered ? this.#last : Promise.resolve();
    this.#backlog++;
    this.#last = turn.then(() => deliver(observer, own)).finally(() => this.#backlog--);
    return { changes: {} };
  }
}

async function deliver(observer: Hook, call: HookCall): Promise<void> {
  for (let attempt = 0; ; attempt++) {
    const outcome = await withDeadline(observer, call);
    if (!(outcome && 'failure' in outcome)) return;
    const wait = RETRY_DELAYS_MS[attempt];
    if (wait === undefined) {
      const { service, name, event } = observer.spec;
      process.emitWarning(`${service}/${name} gave up on ${event} ${call.id} (${outcome.failure.code}).`);
      return;
    }
    await delay(wait);
  }
}
