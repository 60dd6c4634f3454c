import { randomUUID } from 'node:crypto';
import type { Fields } from '../data/value.js';
import { HookError } from '../errors.js';
import { type EventType, HISTORY_FIELDS } from '../events/event-type.js';
import type { ToolUse } from '../events/messages.js';
import type { Answer, HookRef, Interrupt } from '../events/results.js';
import type { InvocationContext } from '../events/views.js';
import type { Hook, HookCall } from '../hook.js';
import type { HookSpec } from '../registry/spec.js';
import { toInterrupt, withAnswers } from './approvals.js';
import { type Decision, decisionOf, isSet } from './decision.js';
import type { Verdict } from './hop.js';

/** What a Before event hands on to its After event. */
export class Step {
  notes: Fields = {};
  /** Whether the step's tool call may have missed a redactor, as its After event shows the call again. */
  unredacted = false;
  /** Every name that the step's tool calls have had. */
  readonly toolNames: string[];

  constructor(
    toolNames: readonly string[] = [],
    readonly id: string = randomUUID(),
  ) {
    this.toolNames = [...toolNames];
  }
}

export interface Cancellation {
  /** Missing when the hook said only `true`. */
  readonly reason: string | undefined;
  readonly by: HookRef;
  /** Whether a guard said so, which nothing may undo. */
  readonly veto: boolean;
}

/** How an event ended. A failure beats a cancellation, which beats an interrupt: at most one is set. */
export interface Fired<EventFields = Fields> {
  readonly fields: EventFields;
  readonly failure?: HookError;
  readonly cancellation?: Cancellation;
  readonly interrupt?: Interrupt;
  /** For each changed field, the hook that wrote it last. */
  readonly writers: Readonly<Record<string, HookRef>>;
}

export interface FiringOptions {
  readonly step: Step;
  /** Fields whose value is settled. Writes to them are dropped. */
  readonly locked?: readonly string[];
  /** What people have answered about this batch of tool calls. */
  readonly answers?: readonly Answer[];
}

/** One event on its way through the chain. */
export class Firing {
  readonly id = randomUUID();
  readonly decisions: Decision[] = [];
  /** Each resolves once its shadow hook's decision is in place. */
  readonly shadows: Promise<void>[] = [];
  failure: HookError | undefined;
  interrupt: Interrupt | undefined;
  /** True once a callback has failed or missed its turn: it may have been a redactor. */
  unredacted: boolean;

  readonly #writers: Record<string, HookRef> = {};
  #veto: Cancellation | undefined;

  constructor(
    readonly type: EventType,
    public fields: Readonly<Fields>,
    readonly context: InvocationContext,
    private readonly options: FiringOptions,
  ) {
    this.unredacted = options.step.unredacted;
  }

  get step(): Step {
    return this.options.step;
  }

  get writers(): Readonly<Record<string, HookRef>> {
    return this.#writers;
  }

  get cancellation(): Cancellation | undefined {
    if (this.#veto) return this.#veto;
    const { cancel } = this.fields;
    const list = this.type.cancelsWhenEmpty;
    const emptied = list !== undefined && (this.fields[list] as unknown[]).length === 0;
    const by = isSet(cancel) ? this.#writers.cancel : emptied ? this.#writers[list] : undefined;
    return by && { reason: reasonOf(cancel), by, veto: false };
  }

  /** Adds the blackboards, once it is this event's turn. */
  begin(invocationState: unknown): void {
    this.fields = Object.assign({}, this.fields, { notes: this.step.notes, invocationState });
  }

  callFor(spec: HookSpec, fields = this.fields): HookCall {
    const { step, answers } = this.options;
    const call = { id: this.id, stepId: step.id, context: this.context, fields: spec.history ? fields : hide(fields) };
    return answers && spec.kind !== 'observer' ? withAnswers(spec, call, answers) : call;
  }

  skip({ spec }: Hook): void {
    this.record(spec, undefined, { decision: decisionOf(spec, 'skipped') });
  }

  /** Keeps a shadow hook's place among the decisions until its verdict is in. */
  expect({ spec }: Hook, verdict: Promise<Verdict>): Promise<void> {
    const place = this.decisions.push(decisionOf(spec, 'pending')) - 1;
    const inPlace = verdict.then(({ decision }) => {
      this.decisions[place] = decision;
    });
    this.shadows.push(inPlace);
    return inPlace;
  }

  /** Applies a verdict. Among equals the first one speaks, so record them in chain order. */
  record(spec: HookSpec, call: HookCall | undefined, { decision, changes, interrupt, failure }: Verdict): void {
    const by = { service: spec.service, hook: spec.name };
    this.decisions.push(decision);
    const finished = !failure && !interrupt && decision.outcome !== 'skipped';
    if (spec.kind === 'callback' && !spec.shadow && !finished) {
      this.unredacted = true;
      if ('toolUse' in this.fields) this.step.unredacted = true;
    }

    if (failure && spec.onFailure === 'abort') this.failure ??= new HookError({ ...by, event: spec.event }, failure);
    else if (interrupt && call) this.interrupt ??= toInterrupt(spec, call, interrupt);
    else if (changes && spec.kind === 'callback') this.#apply(changes, by);
    else if (isSet(changes?.cancel) && !this.#veto) {
      this.#veto = { reason: reasonOf(changes?.cancel), by, veto: true };
      this.fields = { ...this.fields, cancel: changes?.cancel };
    }
  }

  end(): Fired {
    const { fields, failure, cancellation, interrupt } = this;
    const writers = this.#writers;
    if (failure) return { fields, writers, failure };
    return cancellation ? { fields, writers, cancellation } : { fields, writers, interrupt };
  }

  #apply(changes: Fields, by: HookRef): void {
    const { step, locked } = this.options;
    const fields: Fields = Object.assign({}, this.fields);
    for (const field of Object.keys(changes)) {
      if (locked?.includes(field)) continue;
      fields[field] = changes[field];
      this.#writers[field] = by;
    }
    this.fields = Object.assign(fields, this.type.derive?.(changes, fields));
    if ('selectedTool' in changes) step.toolNames.push((fields.toolUse as ToolUse).name);
  }
}

function reasonOf(cancel: unknown): string | undefined {
  return typeof cancel === 'string' ? cancel : undefined;
}

function hide(fields: Readonly<Fields>): Fields {
  const visible: Fields = {};
  for (const field in fields) if (!HISTORY_FIELDS.includes(field)) visible[field] = fields[field];
  return visible;
}
