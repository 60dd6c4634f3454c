import { Halt, type Hook, type HookCall, type Outcome, outOfTime } from 'hookbus/internal/contract';
import { type TraceCarrier, traceServedHook } from 'hookbus/telemetry';
import { Activity } from '../activity.js';
import { HookTally } from './hook-tally.js';
import { type Logger, logFailure } from './log.js';
import { Slots } from './slots.js';

/** An agent cancels its own calls on time, so one coarse timer does for all, in place of one for each. */
const SWEEP_DELAY_MS = { least: 25, most: 1000 };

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
  readonly stats = new HookTally();
  readonly concurrency: number;

  readonly #slots: Slots;
  readonly #deadlines = new Map<Halt, number>();
  #sweeper: NodeJS.Timeout | undefined;
  #sweepAt = Infinity;

  constructor(
    private readonly replica: string,
    limits: { readonly concurrency: number; readonly maxQueue: number },
    private readonly logger: Logger,
  ) {
    this.concurrency = limits.concurrency;
    this.#slots = new Slots(limits.concurrency, limits.maxQueue);
  }

  get load(): { running: number; queued: number } {
    return { running: this.#slots.running, queued: this.#slots.queued };
  }

  /** Whether no more hooks may run or wait. */
  get isFull(): boolean {
    return this.#slots.full;
  }

  /** Resolves with nothing if the job expired or was halted, since then nobody waits for an answer. */
  async run(job: Job, halt = new Halt()): Promise<Outcome | undefined> {
    const { hook, call, trace, deadline } = job;
    const started = performance.now();
    // A replica that was frozen wakes to requests that were given up long ago.
    if (!(deadline > started)) return undefined;
    this.#deadlines.set(halt, deadline);
    this.#sweepBy(deadline, started);
    this.activity.begin();
    try {
      const served = { spec: hook.spec, call, trace, replica: this.replica };
      const outcome = await traceServedHook(served, () => this.#runInTurn(job, halt));
      this.stats.count(hook.spec.name, outcome, performance.now() - started);
      return outcome;
    } finally {
      this.#deadlines.delete(halt);
      this.activity.end();
    }
  }

  async #runInTurn({ hook, call, deadline }: Job, halt: Halt): Promise<Outcome | undefined> {
    // Awaited even when a slot is free, so that a cancel that came in the same read is seen first.
    if (!(await this.#slots.acquire(halt))) return undefined;
    try {
      if (halt.halted || performance.now() > deadline) return undefined;
      // A hook that never returns gives its slot back all the same.
      const outcome = await new Promise<Outcome | undefined>((resolve) => {
        halt.onHalt(() => resolve(undefined));
        hook.run(call, halt).then(resolve, () => resolve(undefined));
      });
      // Logged under the span, so that the line can carry its trace id.
      if (outcome && 'failure' in outcome) logFailure(this.logger, hook.spec, outcome.failure);
      return outcome;
    } finally {
      this.#slots.release();
    }
  }

  /** The timer is left to run when a hook ends, so a replica whose hooks are on time seldom sets it or wakes for it. */
  #sweepBy(deadline: number, now: number): void {
    const delayMs = Math.min(Math.max(deadline - now, SWEEP_DELAY_MS.least), SWEEP_DELAY_MS.most);
    if (now + delayMs >= this.#sweepAt) return;
    this.#sweepAt = now + delayMs;
    clearTimeout(this.#sweeper);
    this.#sweeper = setTimeout(() => this.#sweep(), delayMs).unref();
  }

  #sweep(): void {
    const now = performance.now();
    this.#sweepAt = Infinity;
    for (const [halt, deadline] of this.#deadlines) {
      if (deadline <= now) halt.halt(outOfTime());
      else this.#sweepBy(deadline, now);
    }
  }
}
