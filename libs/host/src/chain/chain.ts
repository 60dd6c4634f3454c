import { type EventType, HookError, type InvocationContext, type Pending } from 'hookbus';
import { remove, untilAborted } from 'hookbus/internal/async';
import {
  conversationOf,
  Halt,
  type Hook,
  type HookCall,
  identifyConversation,
  isIdle,
  type Verdict,
} from 'hookbus/internal/contract';
import { type FieldsOf, toErrorInfo } from 'hookbus/internal/events';
import { type Fields, isSame } from 'hookbus/internal/values';
import { resumedContext } from '../approvals/caller.js';
import { keepsPauses } from '../approvals/pending-access.js';
import { type Family, withChangedKeys } from './family.js';
import { type Fired, Firing, type FiringOptions, Step } from './firing.js';
import { hop } from './hop.js';
import { Observations } from './observations.js';
import { OpenSources, type SourceOptions } from './open-sources.js';
import type { Lineup } from './order.js';
import { ABORT_GRACE_MS, closesStep, serviceKey, servicesLeftOut } from './pairing.js';
import { NO_HOOKS } from './roster.js';
import { TrailKeeper } from './trail.js';

/** Wraps the chain's work, to trace or count it. */
export interface Instruments {
  event?(name: string, run: () => Promise<Fired>): Promise<Fired>;
  hop?(hook: Hook, run: () => Promise<Verdict>): Promise<Verdict>;
  /** Observers are told it, so that what they store leads to the trace. */
  readonly traceId?: string;
  /** Hears whom the invocation ran for, which a resume learns only from its pause. */
  ranFor?(context: InvocationContext): void;
}

export interface ChainOptions extends SourceOptions {
  readonly instruments?: Instruments;
  /** The chain keeps `state` up to date, as hooks write `conversationState`. */
  readonly conversation: { state?: Fields | undefined };
  /** For a host whose invocations share that state and overlap: runs the callbacks that can write it, one event at a time. */
  readonly inTurn?: ((work: () => Promise<void>) => Promise<void>) | undefined;
}

/** What hooks write for each other, on any event. */
export type SharedState = Record<'notes' | 'invocationState' | 'conversationState', Fields>;

const NO_STATE: Fields = Object.freeze({});

/** Runs the hooks of one invocation. Each event passes its callbacks, then its guards, then its observers. */
export class Chain {
  /** The state that hooks share, as the latest callback left it. */
  invocationState: Fields = {};

  readonly #observations: Observations;
  /** Kept only if an observer asks for it. */
  readonly #trail: TrailKeeper | undefined;
  readonly #shadows: Promise<void>[] = [];
  /** The hops that an abort cuts short. */
  readonly #abortable: { hook: Hook; step: Step; halt: Halt }[] = [];

  /** Rejects if any source does, since then nobody knows which hooks apply. */
  static async open(options: ChainOptions, parent?: Chain): Promise<Chain> {
    const { conversation } = options;
    const family = parent?.family ?? { failure: undefined, callbacksDone: Promise.resolve(), conversation };
    return new Chain(await OpenSources.open(options), options, family);
  }

  private constructor(
    private sources: OpenSources,
    private readonly options: ChainOptions,
    private readonly family: Family,
  ) {
    options.signal.addEventListener('abort', this.#onAbort);
    if (this.hooksOn('AfterInvocation').observer.some(({ spec }) => spec.withTrail)) this.#trail = new TrailKeeper();
    this.#observations = new Observations(
      (hook, call) => this.#hop(hook, call),
      (error) => (this.failure ??= error),
      { traceId: options.instruments?.traceId, trail: this.#trail },
    );
  }

  /** The first failure, which ends the invocation with its ancestors and sub-agents. An observer's can arrive at any time. */
  get failure(): HookError | undefined {
    return this.family.failure;
  }

  set failure(failure: HookError | undefined) {
    this.family.failure = failure;
  }

  /** Resolves once the events fired so far are past their callbacks. Their guards may still be at work. */
  get callbacksDone(): Promise<unknown> {
    return this.family.callbacksDone;
  }

  /** In a resumed invocation it becomes the caller's during BeforeInvocation, as soon as the pause is restored. */
  get context(): InvocationContext {
    return this.sources.options.context;
  }

  get signal(): AbortSignal {
    return this.options.signal;
  }

  /** The hooks on an event, or `NO_HOOKS`. For one that is about tools, give their names. */
  hooksOn(event: string, toolNames?: readonly string[]): Lineup<Hook> {
    return this.sources.roster.on(event, toolNames);
  }

  /** Whether what a model or a tool streams must wait for this After event before the caller sees it. */
  holdsStream(after: 'AfterModelCall' | 'AfterToolCall', { toolNames, notes }: Step): boolean {
    // A summary is written for the model, and is no part of the reply.
    if (notes.summarizing) return true;
    const { callback, guard } = this.sources.roster.on(after, toolNames);
    return [...callback, ...guard].some(({ spec }) => spec.holdStream && !spec.shadow);
  }

  sharedState({ notes }: Step): SharedState {
    const { invocationState, family } = this;
    return { notes, invocationState, conversationState: family.conversation.state ?? NO_STATE };
  }

  keepSharedState(step: Step, { notes, invocationState, conversationState }: SharedState): void {
    step.notes = notes;
    this.invocationState = invocationState;
    if (conversationState !== NO_STATE) this.family.conversation.state = conversationState;
  }

  /** Never rejects. After an abort a Before event may be half judged, so check the signal before acting on it. */
  async fire<T extends EventType>(type: T, fields: FieldsOf<T>, options?: FiringOptions): Promise<Fired<FieldsOf<T>>> {
    const hasHooks = this.sources.roster.on(type.name, options?.step.toolNames) !== NO_HOOKS;
    // A person's answer binds even when the hook that asked is gone, and a resume always takes its caller from the pause.
    if (!hasHooks && !options?.approvals && !options?.resuming && !options?.recorded && !options?.text) {
      this.#observations.pass();
      this.#trail?.add(type.name, { fields });
      return { fields, writers: {}, interrupts: [] };
    }
    const firing = new Firing(type, fields, this.context, options ?? { step: new Step() });
    const run = () => this.#run(firing);
    return (await (hasHooks && this.#isWorthASpan(firing) ? this.traceEvent(type.name, run) : run())) as Fired<
      FieldsOf<T>
    >;
  }

  traceEvent(name: string, run: () => Promise<Fired>): Promise<Fired> {
    return this.options.instruments?.event?.(name, run) ?? run();
  }

  traceHop(hook: Hook, run: () => Promise<Verdict>): Promise<Verdict> {
    const trail = this.#trail;
    const timed = trail ? () => trail.timeHop(hook, run) : run;
    return this.options.instruments?.hop?.(hook, timed) ?? timed();
  }

  /** Tells whoever listens to the sources of a callback's or a guard's verdict. */
  tap({ spec }: Hook, call: HookCall, verdict: Verdict): void {
    if (spec.kind !== 'observer') for (const tap of this.sources.taps) tap(spec, call, verdict);
  }

  /** Waits until the observations are stored, and lets the sources go. Look at `failure` afterwards. */
  async close(): Promise<void> {
    this.options.signal.removeEventListener('abort', this.#onAbort);
    this.options.instruments?.ranFor?.(this.context);
    await this.#observations.flush();
    if (this.#shadows.length === 0) return this.sources.close();
    void Promise.all(this.#shadows)
      .then(() => this.#observations.settled())
      .then(() => this.sources.close());
  }

  async #run(firing: Firing): Promise<Fired> {
    const abort = firing.type.phase === 'before' ? this.options.signal : undefined;
    const startMs = this.#trail?.elapsedMs;
    const { beforeGuards, recorded, text } = firing.options;
    if (text?.verdicts) firing.applyTextVerdicts(text.verdicts);
    // Callback chains take turns, so that each sees the shared state that the last one left.
    const { inTurn } = this.options;
    const runCallbacks = () => this.#runCallbacks(firing, abort);
    const isContested = inTurn && this.sources.roster.writesState(firing.type.name);
    this.family.callbacksDone = this.callbacksDone.then(isContested ? () => inTurn(runCallbacks) : runCallbacks);
    await this.callbacksDone;
    const rewritten = text && !firing.decided && (await text.judgeRewritten(firing.fields));
    if (rewritten) firing.applyTextVerdicts(rewritten);
    this.failure ??= firing.failure;
    if (beforeGuards && !firing.decided && !abort?.aborted) {
      firing.fields = await untilAborted(this.options.signal, beforeGuards(firing.fields)).catch(() => firing.fields);
    }
    const lineup = this.#lineupFor(firing);
    const recordedGuards = recorded && !firing.decided && recorded.guards;
    if (lineup.guard.length > 0) await this.#runGuards(firing, lineup.guard, abort);
    if (recordedGuards) firing.applyRecorded(recordedGuards);
    if (!abort?.aborted) firing.applyApprovals();
    // After a refusal or a failure every After hook runs, since it may answer in the step's place or report the failure.
    const cutShort = abort?.aborted || (firing.pausedByCallback && !firing.cancellation && !firing.failure);
    if (cutShort) firing.step.leftOut = servicesLeftOut(lineup, firing.skipped);
    this.#shadows.push(...firing.shadows);
    const fired = firing.end();
    this.#trail?.add(firing.type.name, fired, startMs);
    this.#observations.add(firing, lineup.observer);
    return fired;
  }

  /** An event whose only hooks are built-ins with nothing to do would be an empty row in the trace. */
  #isWorthASpan(firing: Firing): boolean {
    if (!this.options.instruments?.event) return false;
    const { callback, guard, observer } = this.#lineupFor(firing);
    if (guard.length + observer.length > 0) return true;
    const fields = { ...firing.fields, ...this.sharedState(firing.step) };
    return !callback.every((hook) => isIdle(hook, fields, firing.context));
  }

  /** It can only grow while an event is fired, as a call that is rerouted keeps its earlier names. */
  #lineupFor({ type, step }: Firing): Lineup<Hook> {
    return this.sources.roster.on(type.name, step.toolNames);
  }

  async #runCallbacks(firing: Firing, abort?: AbortSignal): Promise<void> {
    // The state that hooks share is added only now that it is this event's turn.
    const seen = this.sharedState(firing.step);
    firing.fields = Object.assign({}, firing.fields, seen);
    const { resuming, recorded } = firing.options;
    if (recorded) firing.applyRecorded(recorded.earlierCallbacks);
    if (resuming) await this.#runRestoring(firing, abort);
    else {
      let callbacks = this.#lineupFor(firing).callback;
      for (let index = 0; index < callbacks.length; index++) {
        const hook = callbacks[index] as Hook;
        if (!(await this.#runCallback(firing, hook, abort))?.selectedTool) continue;
        callbacks = this.#lineupFor(firing).callback;
        index = callbacks.indexOf(hook);
      }
    }
    if (recorded) firing.applyRecorded(recorded.laterCallbacks);
    const { notes, invocationState, conversationState: written } = firing.fields as SharedState;
    // A hook on a sub-agent's stream may have written meanwhile.
    const conversationState = withChangedKeys(
      this.family.conversation.state ?? NO_STATE,
      seen.conversationState,
      written,
    );
    this.keepSharedState(firing.step, { notes, invocationState, conversationState });
    this.failure ??= firing.failure;
  }

  /** Resolves with what the hook changed. */
  async #runCallback(firing: Firing, hook: Hook, abort?: AbortSignal): Promise<Fields | undefined> {
    if (isIdle(hook, firing.fields, firing.context)) return undefined;
    const stopped = firing.callbacksStopped || abort?.aborted;
    if (stopped || firing.step.leftOut?.has(serviceKey(hook))) firing.skip(hook);
    else if (hook.spec.shadow) this.#runShadow(firing, hook);
    else {
      const call = firing.callFor(hook.spec);
      const verdict = await this.#hop(hook, call, abort && firing.step);
      firing.record(hook.spec, call, verdict);
      return verdict.changes;
    }
    return undefined;
  }

  /** Only the pause says who the caller is. So until there is one, the callbacks that may restore it go first. */
  async #runRestoring(firing: Firing, abort?: AbortSignal): Promise<void> {
    const done: Hook[] = [];
    for (;;) {
      const waiting = this.#lineupFor(firing).callback.filter((hook) => !done.some(({ spec }) => spec === hook.spec));
      const restorer = !firing.fields.pending && waiting.find((hook) => keepsPauses(hook, this.options.pendingWriters));
      const hook = restorer || waiting[0];
      if (!hook) return this.#adoptCaller(firing, done);
      done.push(hook);
      if ((await this.#runCallback(firing, hook, abort))?.pending) await this.#adoptCaller(firing, done);
    }
  }

  async #adoptCaller(firing: Firing, started: readonly Hook[]): Promise<void> {
    const { pending, notes } = firing.fields as { pending?: Pending; notes: Fields };
    if (!pending || firing.failure || this.options.signal.aborted) return;
    const { identity } = this.context;
    const context = resumedContext(this.context, pending, notes.sessionOwner === identity ? identity : undefined);
    if (isSame(this.context, context)) return;
    const conversation = conversationOf(this.context);
    if (conversation) identifyConversation(context, conversation);
    try {
      this.sources = await this.sources.reopen(context, started);
      firing.context = context;
    } catch (cause) {
      if (this.options.signal.aborted) return;
      const failure = { code: 'unavailable', detail: `can't be opened: ${toErrorInfo(cause).message}`, cause } as const;
      firing.failure = cause instanceof HookError ? cause : new HookError({ event: firing.type.name }, failure);
    }
  }

  async #runGuards(firing: Firing, all: readonly Hook[], abort?: AbortSignal): Promise<void> {
    const stopped = firing.decided || abort?.aborted;
    const guards: Hook[] = [];
    for (const hook of all) {
      if (stopped || firing.step.leftOut?.has(serviceKey(hook))) firing.skip(hook);
      else guards.push(hook);
    }
    const binding = guards.filter(({ spec }) => !spec.shadow);
    const judging = binding.map(async (hook) => {
      const call = firing.callFor(hook.spec);
      return { hook, call, verdict: await this.#hop(hook, call, abort && firing.step) };
    });
    for (const hook of guards) if (hook.spec.shadow) this.#runShadow(firing, hook);
    for (const { hook, call, verdict } of await Promise.all(judging)) firing.record(hook.spec, call, verdict);
    this.failure ??= firing.failure;
  }

  #runShadow(firing: Firing, hook: Hook): void {
    firing.expect(hook, this.#hop(hook, firing.callFor(hook.spec)));
  }

  /** `opening` is the step that this hop opens, if it is on a Before event. Only such a hop is cut short by an abort. */
  #hop(hook: Hook, call: HookCall, opening?: Step): Promise<Verdict> {
    const { signal } = this.options;
    const halt = new Halt();
    const running = opening && { hook, step: opening, halt };
    if (running && signal.aborted) halt.halt(signal.reason);
    else if (running) this.#abortable.push(running);
    const judging = this.traceHop(hook, () => hop(hook, call, halt));
    return judging.then((verdict) => {
      if (running) remove(this.#abortable, running);
      this.tap(hook, call, verdict);
      return verdict;
    });
  }

  readonly #onAbort = (): void => {
    for (const running of this.#abortable) {
      const { hook, step, halt } = running;
      const stop = () => this.#abortable.includes(running) && halt.halt(this.options.signal.reason);
      const after = this.sources.roster.on(hook.spec.event.replace('Before', 'After'), step.toolNames);
      // A worker drops a cancelled call that has yet to start, and would then get the After event alone.
      if (hook.remote && closesStep(hook, after)) setTimeout(stop, ABORT_GRACE_MS).unref();
      else stop();
    }
  };
}
