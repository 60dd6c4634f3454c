import { randomUUID } from 'node:crypto';
import type { Decision, EventType, HookRef, Interrupt, InvocationContext, ToolUse } from 'hookbus';
import { HookError } from 'hookbus';
import type { Hook, HookCall, HookSpec, Verdict } from 'hookbus/internal/contract';
import { DEFAULT_SETTINGS, decide, decisionOf, isSet, passedOverNo, standingVeto } from 'hookbus/internal/contract';
import { HISTORY_FIELDS } from 'hookbus/internal/events';
import type { Fields } from 'hookbus/internal/values';
import type { Approvals, Cancellation } from '../approvals/approvals.js';
import { toInterrupt, withAnswers } from '../approvals/questions.js';

/** What a Before event hands on to its After event. */
export class Step {
  notes: Fields = {};
  /** Whether the step's tool call may have missed a redactor, as its After event shows the call again. */
  unredacted = false;
  /** The services that the Before event never reached, as it was cut short. They don't get the After event either. */
  leftOut: ReadonlySet<string> | undefined;

  constructor(
    /** Every name that the step's tool calls have had. */
    readonly toolNames: string[] = [],
    readonly id: string = randomUUID(),
  ) {}
}

/** How an event ended. A failure beats a cancellation, which beats interrupts: at most one of them is there. */
export interface Fired<EventFields = Fields> {
  readonly fields: EventFields;
  readonly failure?: HookError;
  readonly cancellation?: Cancellation;
  /** A callback's question, or those of all guards. */
  readonly interrupts: readonly Interrupt[];
  /** Whether a callback asked, so that the hooks after it have not had their turn. */
  readonly pausedByCallback?: boolean;
  /** What each callback and guard made of the event. It is missing if the event had no hooks. */
  readonly decisions?: Decision[];
  /** For each changed field, the hook that wrote it last. */
  readonly writers: Readonly<Record<string, HookRef>>;
}

/** What a hook that is not in this chain said about the event, when it was first fired. */
export interface RecordedVerdict {
  readonly service: string;
  readonly name: string;
  readonly kind: 'callback' | 'guard';
  readonly outcome: { readonly changes: Fields } | { readonly interrupt: { readonly name: string } };
}

/** Recorded verdicts, by their place beside the chain's own callbacks. */
export type RecordedVerdicts = Readonly<Record<'earlierCallbacks' | 'laterCallbacks' | 'guards', RecordedVerdict[]>>;

/** What the hooks on ModelText have made of a reply. A shadow hook may still be at work. */
export interface TextVerdicts extends Pick<Fired, 'failure' | 'cancellation'> {
  readonly verdicts: readonly { readonly hook: Hook; readonly verdict: Verdict | Promise<Verdict> }[];
}

export interface FiringOptions {
  readonly step: Step;
  /** Fields whose value is settled. Writes to them are dropped. */
  readonly locked?: readonly string[];
  /** What has been asked and answered about this batch of tool calls. */
  readonly approvals?: Approvals;
  /** Gives the fields that the guards judge, from those that the callbacks left. */
  readonly beforeGuards?: (fields: Readonly<Fields>) => Promise<Readonly<Fields>>;
  /** On BeforeInvocation: the invocation goes on from a pause, and takes its caller from there. */
  readonly resuming?: boolean;
  readonly recorded?: RecordedVerdicts;
  /** On AfterModelCall: the verdicts on the reply's text, and a way to get them for text that a callback writes. */
  readonly text?: {
    readonly verdicts: TextVerdicts | undefined;
    judgeRewritten(fields: Readonly<Fields>): Promise<TextVerdicts | undefined>;
  };
}

/** One event on its way through the chain. */
export class Firing {
  readonly id = randomUUID();
  readonly step: Step;
  readonly decisions: Decision[] = [];
  /** Each resolves once its shadow hook's decision is in place. */
  readonly shadows: Promise<void>[] = [];
  /** The hooks that did not get their turn. */
  readonly skipped: Hook[] = [];
  readonly writers: Record<string, HookRef> = {};
  failure: HookError | undefined;
  pausedByCallback = false;
  /** True once a callback has failed or missed its turn: it may have been a redactor. */
  unredacted: boolean;

  /** The call as the event began with it, if it is about one. */
  readonly #requested: ToolUse | undefined;
  /** The hooks that were handed their answers and ran to their end. */
  readonly #heard: HookRef[] = [];
  #interrupts: Interrupt[] = [];
  #veto: Cancellation | undefined;
  /** Where each stream hook's decision stands. */
  #textDecisions: Map<Hook, number> | undefined;

  constructor(
    readonly type: EventType,
    public fields: Readonly<Fields>,
    public context: InvocationContext,
    readonly options: FiringOptions,
  ) {
    this.step = options.step;
    this.unredacted = options.step.unredacted;
    this.#requested = fields.toolUse as ToolUse | undefined;
  }

  get cancellation(): Cancellation | undefined {
    if (this.#veto) return this.#veto;
    const { cancel } = this.fields;
    const list = this.type.cancelsWhenEmpty;
    const emptied = list !== undefined && (this.fields[list] as unknown[]).length === 0;
    const by = isSet(cancel) ? this.writers.cancel : emptied ? this.writers[list] : undefined;
    return by && { reason: reasonOf(cancel), by, veto: false };
  }

  /** Whether the callbacks have left the guards nothing to judge. */
  get decided(): boolean {
    return Boolean(this.failure ?? this.cancellation) || this.pausedByCallback;
  }

  /** Whether the remaining callbacks miss their turn. On an After event they go on past a failure. */
  get callbacksStopped(): boolean {
    return this.pausedByCallback || (this.failure !== undefined && this.type.phase !== 'after');
  }

  callFor(spec: HookSpec, fields = this.fields): HookCall {
    const { step, approvals } = this.options;
    const call = { id: this.id, stepId: step.id, context: this.context, fields: fieldsFor(spec, fields) };
    return approvals && spec.kind !== 'observer' ? withAnswers(spec, call, approvals.answers) : call;
  }

  skip(hook: Hook): void {
    this.skipped.push(hook);
    this.record(hook.spec, undefined, { decision: decisionOf(hook.spec, 'skipped') });
  }

  /** Keeps a shadow hook's place among the decisions until its verdict is in. */
  expect({ spec }: Hook, verdict: Promise<Verdict>): void {
    const place = this.decisions.push(decisionOf(spec, 'pending')) - 1;
    const inPlace = verdict.then(({ decision }) => {
      this.decisions[place] = decision;
    });
    this.shadows.push(inPlace);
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
    else if (interrupt && call) {
      this.#interrupts.push(toInterrupt(spec, call, interrupt, this.#requested));
      this.pausedByCallback ||= spec.kind === 'callback';
    } else if (changes) {
      if (call?.answers && !passedOverNo(call.answers, decision)) this.#heard.push(by);
      if (spec.kind === 'callback') this.#apply(changes, by);
      // A callback that refuses on a person's answer speaks for that person, so no later callback may lift it.
      // On a stream, a cancel has stopped the model.
      const isFinal = spec.kind === 'guard' || call?.answers !== undefined || this.type.phase === 'stream';
      if (isFinal && isSet(changes.cancel)) this.#veto ??= { reason: reasonOf(changes.cancel), by, veto: true };
      if (this.#veto) this.fields = { ...this.fields, cancel: this.#veto.reason ?? true };
    }
  }

  /** Applies verdicts as if their hooks had just given them. A callback's counts only if it would have had its turn. */
  applyRecorded(verdicts: readonly RecordedVerdict[]): void {
    const event = this.type.name as HookSpec['event'];
    for (const { outcome, ...identity } of verdicts) {
      if (identity.kind === 'callback' && this.callbacksStopped) return;
      const spec: HookSpec = { ...DEFAULT_SETTINGS, ...identity, timeoutMs: 0, onFailure: 'abort', event };
      const call = this.callFor(spec);
      this.record(spec, call, { decision: decide(spec, call, outcome), ...outcome });
    }
  }

  /** Makes the verdicts on a reply's text this event's own. A guard that has judged twice keeps its later decision. */
  applyTextVerdicts({ verdicts, failure, cancellation }: TextVerdicts): void {
    for (const { hook, verdict } of verdicts) {
      if (verdict instanceof Promise) this.expect(hook, verdict);
      else {
        this.#textDecisions ??= new Map();
        const place = this.#textDecisions.get(hook) ?? this.decisions.length;
        this.#textDecisions.set(hook, place);
        this.decisions[place] = verdict.decision;
        if (verdict.failure && hook.spec.kind === 'callback') this.unredacted = true;
      }
    }
    this.failure ??= failure;
    this.#veto ??= cancellation;
    if (cancellation) this.fields = { ...this.fields, cancel: cancellation.reason ?? true };
  }

  /** Holds what the hooks have decided against what people have answered. */
  applyApprovals(): void {
    const { approvals } = this.options;
    if (!approvals || this.failure) return;
    const { cancellation, interrupts } = approvals.conclude({
      toolUseId: this.#requested?.toolUseId,
      cancellation: this.cancellation,
      raised: this.#interrupts,
      heard: this.#heard,
    });
    this.#interrupts = interrupts;
    if (!cancellation?.veto || this.#veto) return;
    this.#veto = cancellation;
    this.fields = { ...this.fields, cancel: cancellation.reason ?? true };
    this.decisions.push(standingVeto(cancellation));
  }

  end(): Fired {
    const { fields, failure, cancellation, pausedByCallback, decisions, writers } = this;
    if (failure) return { fields, writers, decisions, failure, interrupts: [] };
    if (cancellation) return { fields, writers, decisions, cancellation, interrupts: [] };
    return { fields, writers, decisions, interrupts: this.#interrupts, pausedByCallback };
  }

  #apply(changes: Fields, by: HookRef): void {
    const { step, locked } = this.options;
    const fields: Fields = Object.assign({}, this.fields);
    for (const field of Object.keys(changes)) {
      if (locked?.includes(field)) continue;
      fields[field] = changes[field];
      this.writers[field] = by;
    }
    this.fields = Object.assign(fields, this.type.derive?.(changes, fields));
    if ('selectedTool' in changes) step.toolNames.push((fields.toolUse as ToolUse).name);
  }
}

export function reasonOf(cancel: unknown): string | undefined {
  return typeof cancel === 'string' ? cancel : undefined;
}

/** The fields that a hook with these options gets. */
export function fieldsFor({ history }: HookSpec, fields: Readonly<Fields>): Readonly<Fields> {
  if (history) return fields;
  const visible: Fields = {};
  for (const field in fields) if (!HISTORY_FIELDS.includes(field)) visible[field] = fields[field];
  return visible;
}
