import { setTimeout as delay } from 'node:timers/promises';
import {
  type ErrorInfo,
  HookError,
  type HookRef,
  type InvocationResult,
  type Message,
  MessageAddedEvent,
  type Pending,
  textOf,
  toolUsesOf,
  type Usage,
} from 'hookbus';
import { addUsage } from 'hookbus/internal/contract';
import { toErrorInfo } from 'hookbus/internal/events';
import type { Cancellation } from '../approvals/approvals.js';
import type { Chain } from '../chain/chain.js';
import type { Fired } from '../chain/firing.js';
import { RunningSubAgents } from '../delegation/running-sub-agents.js';
import { AgentError } from '../errors.js';
import type { Conversation, Generation, OwnStart, Settings } from './settings.js';
import { NO_RESULT, resultsMessage, resultWithoutRunning } from './tool-results.js';

const DEFAULT_MAX_ATTEMPTS = 10;

/** A hook has cancelled the input, a model call or a reply, which ends the invocation. */
export interface Refused {
  readonly type: 'refused';
  readonly reason: string;
  readonly by: HookRef;
}

/** What a model call leaves for the tool calls that it makes. A pause keeps it. */
export type Offer = Pick<Pending, 'unreadableInputs'> & Partial<Pick<Pending, 'offeredTools'>>;

/** What the steps of one invocation share. */
export class InvocationState {
  readonly conversation: Conversation;
  readonly settings: Settings;
  readonly signal: AbortSignal;
  /** With that of its sub-agents. */
  readonly usage: Usage = { inputTokens: 0, outputTokens: 0 };
  /** From the latest model call. */
  offer: Offer = { unreadableInputs: {} };
  /** Set as soon as the invocation has reached its end. No step may follow. */
  result: InvocationResult | undefined;
  refusal: Refused | undefined;
  /** Set once the host has called `end`, so that work which is still under way starts nothing new. */
  ending = false;
  stepUnderWay: Promise<unknown> | undefined;
  /** What the latest step that was taken threw, in case the host swallows it. */
  lastStepFailure: { error: unknown } | undefined;
  #subAgents: RunningSubAgents | undefined;

  constructor(
    readonly chain: Chain,
    readonly generation: Generation,
    readonly start: OwnStart,
  ) {
    this.settings = generation.settings;
    this.conversation = start.conversation;
    this.signal = start.signal;
  }

  get subAgents(): RunningSubAgents {
    this.#subAgents ??= new RunningSubAgents(this.signal);
    return this.#subAgents;
  }

  get hasDelegated(): boolean {
    return this.#subAgents !== undefined;
  }

  /** What the caller is told: the usage of this invocation, and of those that it follows up. */
  get usageWithEarlier(): Usage {
    const total = { ...this.usage };
    if (this.start.follows) addUsage(total, this.start.follows.usage);
    return total;
  }

  countUsage(usage: Usage): void {
    addUsage(this.usage, usage);
    this.start.parent?.countUsage(usage);
  }

  /** Why nothing new may start, if there is a reason. */
  get stopped(): 'cancelled' | 'hook_failed' | undefined {
    if (this.chain.failure) return 'hook_failed';
    return this.signal.aborted || this.refusal || this.ending ? 'cancelled' : undefined;
  }

  /** Takes one step at a time, so that a host's missing `await` can't start another beside it or end before it. */
  async takeStep<T>(name: string, work: () => Promise<T>): Promise<T> {
    if (this.stepUnderWay) throw outOfOrder(name, 'the step before it is still at work. Await that first');
    this.stepUnderWay = work();
    try {
      const result = (await this.stepUnderWay) as T;
      this.lastStepFailure = undefined;
      return result;
    } catch (error) {
      const wasRefused = error instanceof AgentError && ['out_of_order', 'invalid_input'].includes(error.code);
      if (!wasRefused) this.lastStepFailure = { error };
      throw error;
    } finally {
      this.stepUnderWay = undefined;
    }
  }

  throwIfFailedOrAborted(): void {
    this.signal.throwIfAborted();
    if (this.chain.failure) throw this.chain.failure;
  }

  finish(message: Message, stopReason: string, details?: Partial<InvocationResult>): void {
    this.result = { text: textOf(message), message, stopReason, interrupts: [], usage: this.usage, ...details };
  }

  refuse({ reason = 'The request was cancelled.', by }: Cancellation): Refused {
    this.finish(assistantMessage(reason), 'cancelled', { cancelledBy: by });
    this.refusal = { type: 'refused', reason, by };
    return this.refusal;
  }

  /** Appends a message. If a hook fails on it, it is withheld, and `standIn` keeps the conversation valid. */
  async addMessage(message: Message, standIn?: Message): Promise<void> {
    const { conversation, chain } = this;
    const { history } = conversation;
    const { fields, failure } = await chain.fire(MessageAddedEvent, { message, history: [...history, message] });
    if (!failure) conversation.history = fields.history;
    else {
      if (standIn) conversation.history = [...history, standIn];
      this.throwIfFailedOrAborted();
    }
  }

  /** Ends the invocation with a reply that is in the conversation, unless that reply asks for tools. */
  async finishUnlessCalling(reply: Message, stopReason: string): Promise<void> {
    if (stopReason === 'tool_use' && toolUsesOf(reply).length > 0) return;
    // Calls in a reply that was cut off or filtered can't be trusted.
    await this.closeOpenCalls(NO_RESULT.notRun);
    this.finish(reply, stopReason);
  }

  /** Answers the calls in the last message, if it has any, without running them. */
  async closeOpenCalls(text: string): Promise<void> {
    const open = toolUsesOf(this.conversation.history.at(-1));
    if (open.length === 0) return;
    const delegation = this.conversation.pending?.delegation;
    const message = resultsMessage(open.map(({ toolUseId }) => resultWithoutRunning(toolUseId, text, delegation)));
    this.conversation.pending = undefined;
    await this.addMessage(message, message);
  }

  /** An error as After events show it. An abort has the code `aborted`, whatever reason the caller gave. */
  describeError(error: unknown): ErrorInfo {
    if (this.signal.aborted && error === this.signal.reason) return { ...toErrorInfo(error), code: 'aborted' };
    return (this.settings.describeError ?? toErrorInfo)(error);
  }

  /** Waits as long as a hook asked, or until an abort. At the limit of attempts it fails that hook instead. */
  async waitToRetry(event: string, after: Fired<{ attempt: number; retry?: boolean | { afterMs: number } }>) {
    const { attempt, retry } = after.fields;
    if (attempt >= (this.settings.maxAttempts ?? DEFAULT_MAX_ATTEMPTS)) {
      const detail = `asked for a retry after ${attempt} attempts, which is maxAttempts. Make it look at event.attempt.`;
      this.chain.failure ??= new HookError({ ...after.writers.retry, event }, { code: 'invalid', detail });
    } else if (typeof retry === 'object') {
      await delay(retry.afterMs, undefined, { signal: this.signal }).catch(() => {});
    }
  }
}

export function assistantMessage(text: string): Message {
  return { role: 'assistant', content: [{ text }] };
}

/** The error for a host that takes its steps in an order which would pass some hooks by. */
export function outOfOrder(step: string, problem: string): Error {
  return new AgentError('out_of_order', `${step} was called out of order: ${problem}.`);
}
