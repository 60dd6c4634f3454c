import { type Hook, type HookCall, type Outcome, untilAborted } from 'hookbus/host';
import { type TraceCarrier, traceServedHook } from 'hookbus/telemetry';
import { Activity } from '../waiting.js';
import { type Logger, logFailure } from './log.js';
import type { Slots } from './slots.js';

/** The longest that a timer can run. */
const MAX_DELAY_MS = 2 ** 31 - 1;

export interface Job {
  readonly hook: Hook;
  readonly call: HookCall;
  readonly trace: TraceCarrier;
  /** By this process's monotonic clock. */
  readonly deadline: number;
}

/** Runs a worker's hooks: each in its turn, until its deadline, and under a span. */
export class HookRunner {
  readonly activity = new Activity();

  constructor(
    private readonly replica: string,
    readonly slots: Slots,
    private readonly logger: Logger,
  ) {}

  /** Resolves with nothing if the job expired or was stopped, since then nobody waits for an answer. */
  async run(job: Job, controller = new AbortController()): Promise<Outcome | undefined> {
    const { hook, call, trace, deadline } = job;
    const timeLeft = Math.min(deadline - performance.now(), MAX_DELAY_MS);
    // A replica that was frozen wakes to requests that were given up long ago.
    if (!(timeLeft > 0)) return undefined;
    const timer = setTimeout(
      () => controller.abort(new DOMException('The hook ran out of time.', 'TimeoutError')),
      timeLeft,
    );
    this.activity.begin();
    try {
      const served = { spec: hook.spec, call, trace, replica: this.replica };
      const outcome = await traceServedHook(served, () => this.#runInTurn(job, controller.signal));
      if (outcome && 'failure' in outcome) logFailure(this.logger, hook.spec, outcome.failure);
      return outcome;
    } finally {
      clearTimeout(timer);
      this.activity.end();
    }
  }

  async #runInTurn({ hook, call, deadline }: Job, signal: AbortSignal): Promise<Outcome | undefined> {
    if (!(await this.slots.acquire(signal))) return undefined;
    try {
      if (signal.aborted || performance.now() > deadline) return undefined;
      // A hook that never returns gives its slot back all the same.
      return await untilAborted(signal, hook.run(call, signal));
    } catch {
      return undefined;
    } finally {
      this.slots.release();
    }
  }
}
