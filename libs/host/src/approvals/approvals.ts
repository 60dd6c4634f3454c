import type { HookRef, Interrupt, InvocationContext, Pending } from 'hookbus';
import { hasExpired, isYes, NOT_APPROVED } from 'hookbus/internal/contract';
import type { Answer, Caller, FilledInput, Refusal } from 'hookbus/internal/events';
import type { Fields } from 'hookbus/internal/values';
import { callerIn } from './caller.js';

const EXPIRED = 'The tool was not run: the request for approval expired, so the call was declined.';
const UNKNOWN_CALLER = 'The tool was not run: this run no longer knows who started it. Send the request again.';
const HOST: HookRef = { service: 'hookbus', hook: 'approvals' };

type Stored = Omit<Pending, 'offeredTools' | 'unreadableInputs'>;

export interface Cancellation {
  /** Missing when the hook said only `true`. */
  readonly reason: string | undefined;
  readonly by: HookRef;
  /** Whether a guard or a person said so, which nothing may undo. */
  readonly veto: boolean;
}

export interface Resumption {
  readonly pending: Stored;
  /** What is answered now, by interrupt id. */
  readonly values: Readonly<Fields>;
  readonly approver: Caller;
  /** For a sub-agent, its parent's verdict on the resume as a whole. */
  readonly tooLate?: Cancellation | false | undefined;
}

/** What the hooks made of one call, or of the whole batch if there is no `toolUseId`. */
export interface Judgement {
  readonly toolUseId: string | undefined;
  readonly cancellation: Cancellation | undefined;
  readonly raised: readonly Interrupt[];
  /** The hooks that were handed their answers and ran to their end. */
  readonly heard: readonly HookRef[];
}

/** All that has been asked, answered and settled about one batch of tool calls, across its pauses. */
export class Approvals {
  readonly answers: Answer[] = [];
  /** By `toolUseId`, the input that a tool's schema made, where that differs from what it was given. */
  readonly inputs: Map<string, FilledInput>;
  /** Set when every answer of this resume came too late. The invocation then ends without a model call. */
  readonly tooLate: Cancellation | undefined;

  readonly #refusals: Refusal[];
  #open: Interrupt[] = [];

  constructor(
    private readonly context: InvocationContext,
    private readonly resumption?: Resumption,
  ) {
    this.#refusals = [...(resumption?.pending.refusals ?? [])];
    this.inputs = new Map(resumption?.pending.inputs?.map((filled) => [filled.toolUseId, filled]));
    if (!resumption) return;

    const { pending, values, approver } = resumption;
    const now = Date.now();
    this.answers.push(...pending.answers);
    for (const question of pending.interrupts) {
      if (question.subAgent) continue;
      const { id, name, fingerprint, service, hook, toolUseId } = question;
      const about = { service, hook, ...(toolUseId !== undefined && { toolUseId }) };
      if (hasExpired(question, now)) this.#refusals.push({ ...about, reason: EXPIRED });
      else if (!Object.hasOwn(values, id)) this.#open.push(question);
      else this.answers.push({ ...about, name, fingerprint, value: values[id], ...approver });
    }
    const answered = pending.interrupts.filter(({ id }) => Object.hasOwn(values, id));
    const late = answered.every((question) => hasExpired(question, now)) && answered[0];
    this.tooLate = (resumption.tooLate ?? (late && vetoOf({ ...late, reason: EXPIRED }))) || undefined;
  }

  /** The part of this resume that is meant for a sub-agent with that pause. */
  handedDown({ interrupts }: Stored): { answers: Fields; approver?: Caller; tooLate: Cancellation | false } {
    const { values = {}, approver } = this.resumption ?? {};
    const own = Object.entries(values).filter(([id]) => interrupts.some((question) => question.id === id));
    return { answers: Object.fromEntries(own), approver, tooLate: this.tooLate ?? false };
  }

  /** Adds what people have said, and what was settled before a pause, to what the hooks say now. */
  conclude(judgement: Judgement): { cancellation: Cancellation | undefined; interrupts: Interrupt[] } {
    const { toolUseId, raised } = judgement;
    const waiting = this.#open.filter((question) => question.toolUseId === toolUseId);
    const settled = this.#refusals.find((refusal) => refusal.toolUseId === toolUseId);
    const ownVeto = judgement.cancellation?.veto ? judgement.cancellation : undefined;
    const veto = settled ? vetoOf(settled) : (ownVeto ?? this.#objection(judgement, waiting));
    if (veto && !settled) {
      const { by, reason } = veto;
      this.#refusals.push({ ...by, ...(toolUseId !== undefined && { toolUseId }), ...(reason && { reason }) });
    }

    const cancellation = veto ?? judgement.cancellation;
    // A question keeps its id and its expiry, and stays open even if its hook no longer asks it.
    const asked = raised.map((question) => waiting.find((old) => isSameQuestion(old, question)) ?? question);
    const unasked = waiting.filter((old) => !raised.some((question) => isSameHook(old, question)));
    const interrupts = cancellation ? [] : [...new Set([...asked, ...unasked])];
    this.#open = [...this.#open.filter((question) => !waiting.includes(question)), ...interrupts];
    return { cancellation, interrupts };
  }

  /** The questions of a pause: these, in their order, and those about calls that did not get their turn. */
  questions(raised: readonly Interrupt[]): Interrupt[] {
    return [...new Set([...raised, ...this.#open])];
  }

  /** What a pause on these questions keeps. It has no caller if this run went on from a pause whose caller is unknown. */
  stored(interrupts: Interrupt[]): Stored {
    const caller = !this.context.callerUnknown && callerIn(this.context);
    const { answers, inputs } = this;
    return { interrupts, answers, refusals: this.#refusals, inputs: [...inputs.values()], ...(caller && { caller }) };
  }

  /** The host's own reason to refuse what the hooks would let pass. */
  #objection(judgement: Judgement, waiting: readonly Interrupt[]): Cancellation | undefined {
    const { toolUseId, raised, heard } = judgement;
    const own = this.answers.filter((answer) => answer.hook !== undefined && answer.toolUseId === toolUseId);
    if (!this.#wasAskedAbout(judgement, [...own, ...waiting])) {
      // A guard that would refuse the real caller may find nothing wrong with no attributes at all.
      if (this.context.callerUnknown) return vetoOf({ ...HOST, reason: UNKNOWN_CALLER });
      // An answer that 0.1.0 stored doesn't say which call it was about, so it may have been a no to this one.
      const mayBeRefused = this.answers.some(({ hook, value }) => hook === undefined && !isYes(value));
      if (mayBeRefused) return vetoOf({ ...HOST, reason: NOT_APPROVED });
    }
    // The call is going nowhere yet, and is judged again after the next answer.
    if (raised.length > 0) return undefined;
    const ignored = own.find((answer) => !isYes(answer.value) && !heard.some((hook) => isSameHook(hook, answer)));
    return ignored && vetoOf({ ...(ignored as HookRef), reason: NOT_APPROVED });
  }

  #wasAskedAbout({ toolUseId, heard }: Judgement, questions: readonly unknown[]): boolean {
    if (toolUseId === undefined) return this.resumption !== undefined;
    const aboutBatch = (asked: Answer | Interrupt) => asked.hook !== undefined && asked.toolUseId === undefined;
    return questions.length > 0 || heard.length > 0 || this.answers.some(aboutBatch) || this.#open.some(aboutBatch);
  }
}

function vetoOf({ service, hook, reason }: Refusal): Cancellation {
  return { reason, by: { service, hook }, veto: true };
}

function isSameHook(a: Partial<HookRef>, b: Partial<HookRef>): boolean {
  return a.service === b.service && a.hook === b.hook;
}

function isSameQuestion(a: Interrupt, b: Interrupt): boolean {
  return a.name === b.name && a.fingerprint === b.fingerprint;
}
