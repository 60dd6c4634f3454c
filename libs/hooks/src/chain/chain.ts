import type { Fields } from '../data/value.js';
import type { HookError } from '../errors.js';
import type { EventType, FieldsOf } from '../events/event-type.js';
import type { InvocationContext } from '../events/views.js';
import { Halt } from '../halt.js';
import type { Hook, HookCall, HookSource, OpenHooks, Tap } from '../hook.js';
import { remove } from '../short-list.js';
import { type Fired, Firing, type FiringOptions, Step } from './firing.js';
import { hop, type Verdict } from './hop.js';
import { Observations } from './observations.js';
import type { Lineup } from './order.js';
import { Roster } from './roster.js';

/** Wraps the chain's work, to trace or count it. */
export interface Instruments {
  event?(name: string, run: () => Promise<Fired>): Promise<Fired>;
  hop(hook: Hook, run: () => Promise<Verdict>): Promise<Verdict>;
}

export interface ChainOptions {
  readonly sources: readonly HookSource[];
  readonly context: InvocationContext;
  /** Cuts Before events short. The others always run to their end. */
  readonly signal: AbortSignal;
  readonly instruments?: Instruments;
}

/** Runs the hooks of one invocation. Each event passes its callbacks, then its guards, then its observers. */
export class Chain {
  /** The first failure that ends the invocation. An observer's can arrive at any time. */
  failure: HookError | undefined;

  readonly #roster: Roster;
  readonly #observations: Observations;
  readonly #shadows: Promise<void>[] = [];
  readonly #taps: readonly Tap[];
  /** The hops that an abort cuts short. */
  readonly #abortable: Halt[] = [];
  #invocationState: unknown = {};
  #callbacksDone: Promise<unknown> = Promise.resolve();

  /** Rejects if any source does, since then nobody knows which hooks apply. */
  static async open(options: ChainOptions): Promise<Chain> {
    const opened: OpenHooks[] = [];
    try {
      for (const source of options.sources) opened.push(await source.open(options.context, options.signal));
    } catch (error) {
      await closeAll(opened);
      throw error;
    }
    return new Chain(opened, options);
  }

  private constructor(
    private readonly opened: readonly OpenHooks[],
    private readonly options: ChainOptions,
  ) {
    options.signal.addEventListener('abort', this.#onAbort);
    this.#taps = opened.flatMap(({ tap }) => tap ?? []);
    this.#roster = new Roster(
      opened.flatMap(({ hooks }) => hooks),
      options.context.agent,
    );
    this.#observations = new Observations(
      (hook, call) => this.#hop(hook, call),
      (error) => {
        this.failure ??= error;
      },
    );
  }

  /** Whether model text must wait for AfterModelCall before the caller sees it. */
  get holdsStream(): boolean {
    const { callback = [], guard = [] } = this.#roster.on('AfterModelCall') ?? {};
    return [...callback, ...guard].some(({ spec }) => spec.holdStream && !spec.shadow);
  }

  /** Never rejects. After an abort a Before event may be half judged, so check the signal before acting on it. */
  async fire<T extends EventType>(type: T, fields: FieldsOf<T>, options?: FiringOptions): Promise<Fired<FieldsOf<T>>> {
    if (!this.#roster.on(type.name, options?.step.toolNames)) {
      this.#observations.pass();
      return { fields, writers: {} };
    }
    const firing = new Firing(type, fields, this.options.context, options ?? { step: new Step() });
    const run = () => this.#run(firing);
    const { instruments } = this.options;
    return (await (instruments?.event ? instruments.event(type.name, run) : run())) as Fired<FieldsOf<T>>;
  }

  /** Resolves once the events fired so far are past their callbacks. Their guards may still be at work. */
  async callbacksDone(): Promise<void> {
    await this.#callbacksDone;
  }

  /** Waits until the observations are stored, and lets the sources go. Look at `failure` afterwards. */
  async close(): Promise<void> {
    this.options.signal.removeEventListener('abort', this.#onAbort);
    await this.#observations.flush();
    if (this.#shadows.length === 0) return closeAll(this.opened);
    void Promise.all(this.#shadows)
      .then(() => this.#observations.settled())
      .then(() => closeAll(this.opened));
  }

  async #run(firing: Firing): Promise<Fired> {
    const abort = firing.type.phase === 'before' ? this.options.signal : undefined;
    // Callback chains take turns, so that each sees the invocationState that the last one left.
    const callbacksDone = this.#callbacksDone.then(() => this.#runCallbacks(firing, abort));
    this.#callbacksDone = callbacksDone;
    await callbacksDone;
    const { guard, observer } = this.#lineupFor(firing);
    if (guard.length > 0) await this.#runGuards(firing, guard, abort);
    this.#observations.add(firing, observer);
    return firing.end();
  }

  /** It can only grow while an event is fired, as a call that is rerouted keeps its earlier names. */
  #lineupFor({ type, step }: Firing): Lineup<Hook> {
    return this.#roster.on(type.name, step.toolNames) as Lineup<Hook>;
  }

  async #runCallbacks(firing: Firing, abort?: AbortSignal): Promise<void> {
    firing.begin(this.#invocationState);
    let callbacks = this.#lineupFor(firing).callback;
    for (let index = 0; index < callbacks.length; index++) {
      const hook = callbacks[index] as Hook;
      const stopped = firing.interrupt || abort?.aborted || (firing.failure && firing.type.phase !== 'after');
      if (stopped) firing.skip(hook);
      else if (hook.spec.shadow) this.#runShadow(firing, hook);
      else {
        const call = firing.callFor(hook.spec);
        const verdict = await this.#hop(hook, call, abort);
        firing.record(hook.spec, call, verdict);
        if (!verdict.changes?.selectedTool) continue;
        callbacks = this.#lineupFor(firing).callback;
        index = callbacks.indexOf(hook);
      }
    }
    firing.step.notes = firing.fields.notes as Fields;
    this.#invocationState = firing.fields.invocationState;
    this.failure ??= firing.failure;
  }

  async #runGuards(firing: Firing, guards: readonly Hook[], abort?: AbortSignal): Promise<void> {
    if (firing.failure || firing.cancellation || firing.interrupt || abort?.aborted) {
      for (const hook of guards) firing.skip(hook);
      return;
    }
    const binding = guards
      .filter(({ spec }) => !spec.shadow)
      .map((hook) => ({ hook, call: firing.callFor(hook.spec) }));
    const judging = binding.map(async ({ hook, call }) => ({
      hook,
      call,
      verdict: await this.#hop(hook, call, abort),
    }));
    for (const hook of guards) if (hook.spec.shadow) this.#runShadow(firing, hook);
    for (const { hook, call, verdict } of await Promise.all(judging)) firing.record(hook.spec, call, verdict);
    this.failure ??= firing.failure;
  }

  #runShadow(firing: Firing, hook: Hook): void {
    this.#shadows.push(firing.expect(hook, this.#hop(hook, firing.callFor(hook.spec))));
  }

  #hop(hook: Hook, call: HookCall, abort?: AbortSignal): Promise<Verdict> {
    const { instruments } = this.options;
    const halt = new Halt();
    if (abort?.aborted) halt.halt(abort.reason);
    else if (abort) this.#abortable.push(halt);
    const judging = instruments ? instruments.hop(hook, () => hop(hook, call, halt)) : hop(hook, call, halt);
    return judging.then((verdict) => {
      remove(this.#abortable, halt);
      if (hook.spec.kind !== 'observer') for (const tap of this.#taps) tap(hook.spec, call, verdict);
      return verdict;
    });
  }

  readonly #onAbort = (): void => {
    for (const halt of this.#abortable) halt.halt(this.options.signal.reason);
  };
}

async function closeAll(opened: readonly OpenHooks[]): Promise<void> {
  await Promise.allSettled(opened.map((hooks) => hooks.close()));
}
