import { sizeOf } from '../data/size.js';
import { copy } from '../data/value.js';
import { withDeadline } from '../deadline.js';
import type { Failure } from '../errors.js';
import type { Hook, HookCall, Outcome } from '../hook.js';

const MAX_BACKLOG = 10_000;
const MAX_BACKLOG_BYTES = 256 * 2 ** 20;
const RETRY_DELAYS_MS = [100, 500, 2000];
const SET_ASIDE_RETRY_MS = 30_000;

interface Queued {
  readonly observer: Hook;
  readonly call: HookCall;
  readonly bytes: number;
}

/**
 * The backlog of one observer in the agent's own process. Unlike a worker's, it dies with the process. No event is
 * dropped: one that keeps failing is set aside, so that the others can pass, and takes up room until it is delivered.
 */
export class ObserverQueue {
  #backlog = 0;
  #bytes = 0;
  #last: Promise<void> = Promise.resolve();
  readonly #setAside: Queued[] = [];
  #retryIsDue = false;

  /** A hook that queues each event for `observer`. */
  wrap(observer: Hook): Hook {
    return { spec: observer.spec, remote: false, run: async (call) => this.#enqueue(observer, call) };
  }

  #enqueue(observer: Hook, call: HookCall): Outcome {
    if (this.#backlog >= MAX_BACKLOG || this.#bytes >= MAX_BACKLOG_BYTES) {
      const behind = `${this.#backlog} events and ${Math.round(this.#bytes / 2 ** 20)} MiB behind`;
      return {
        failure: { code: 'overloaded', detail: `is ${behind}. Mend it, make it faster, or run it as a worker.` },
      };
    }
    const bytes = Object.values(call.fields).reduce((total: number, field) => total + sizeOf(field), 0);
    // It may wait past the invocation, after which the caller is free to edit the messages.
    const queued = { observer, call: { ...call, fields: copy(call.fields) }, bytes };
    this.#backlog++;
    this.#bytes += bytes;
    this.#inTurn(observer, () => this.#deliver(queued));
    return { changes: {} };
  }

  #inTurn({ spec }: Hook, work: () => Promise<void>): void {
    this.#last = (spec.ordered ? this.#last : Promise.resolve()).then(work);
  }

  async #deliver(queued: Queued): Promise<void> {
    let failure = await this.#attempt(queued);
    for (const waitMs of RETRY_DELAYS_MS) {
      if (!failure) return;
      await new Promise((resolve) => setTimeout(resolve, waitMs));
      failure = await this.#attempt(queued);
    }
    if (!failure) return;
    const { service, name, event } = queued.observer.spec;
    process.emitWarning(
      `${service}/${name} keeps failing on ${event} ${queued.call.id} (${failure.code}). The event is set aside, and tried again while this process runs.`,
    );
    this.#putAside(queued);
  }

  async #attempt({ observer, call, bytes }: Queued): Promise<Failure | undefined> {
    const outcome = await withDeadline(observer, call);
    if (outcome && 'failure' in outcome) return outcome.failure;
    this.#backlog--;
    this.#bytes -= bytes;
    return undefined;
  }

  #putAside(queued: Queued): void {
    this.#setAside.push(queued);
    if (this.#retryIsDue) return;
    this.#retryIsDue = true;
    // An event that can never be delivered must not keep the process from ending.
    setTimeout(() => this.#inTurn(queued.observer, () => this.#retrySetAside()), SET_ASIDE_RETRY_MS).unref();
  }

  /** It stops at the first failure, so that an observer that is still broken doesn't hold up new events for long. */
  async #retrySetAside(): Promise<void> {
    this.#retryIsDue = false;
    for (let queued = this.#setAside.shift(); queued; queued = this.#setAside.shift()) {
      if (await this.#attempt(queued)) return this.#putAside(queued);
    }
  }
}
