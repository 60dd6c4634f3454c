import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { context as tracing } from '@opentelemetry/api';
import type * as strands from '@strands-agents/sdk';
import {
  type Interrupt,
  type InvocationContext,
  type InvocationResult,
  MessageAddedEvent,
  type Pending,
  type Usage,
} from 'hookbus';
import { type Approvals, resumedContext } from 'hookbus/internal/approvals';
import { type Cancellation, Chain, type Instruments } from 'hookbus/internal/chain';
import type { Caller } from 'hookbus/internal/events';
import { traceInvocation } from 'hookbus/telemetry';
import { identityOf } from './model-terms.js';
import { type OpenSpan, openSpan } from './open-span.js';
import { nameOf, type Settings } from './options.js';
import { Transcript } from './transcript.js';

/** How an invocation starts: for a caller, or from the pause that Strands holds, with an approver's answers. */
export type Start = { readonly caller: Caller } | { readonly approver: Caller; readonly pending: Pending | undefined };

interface Parts {
  readonly start: Start;
  readonly context: InvocationContext;
  readonly chain: Chain;
  readonly signal: AbortSignal;
  readonly span: OpenSpan<InvocationResult>;
  /** Stops the invocation as an abort does. */
  readonly abandon: () => void;
}

/** One invocation under way: what its steps share. */
export class Run {
  readonly start: Parts['start'];
  readonly context: Parts['context'];
  readonly chain: Parts['chain'];
  readonly signal: Parts['signal'];
  readonly span: Parts['span'];
  readonly abandon: Parts['abandon'];
  readonly maxAttempts: number;
  readonly transcript: Transcript;
  readonly usage: Usage = { inputTokens: 0, outputTokens: 0 };
  /** A hook's refusal of the input, a model call or a reply. It lasts, so that no Strands hook can retry past it. */
  cancellation: Cancellation | undefined;
  /** The tools that the model was last shown. Missing until it has been called. */
  offeredTools: string[] | undefined;

  static async open(agent: strands.Agent, settings: Settings, start: Start): Promise<Run> {
    const { sources, sessionId = agent.sessionId } = settings;
    const ids = { agent: nameOf(agent, settings), sessionId, invocationId: randomUUID() };
    const context = 'caller' in start ? { ...ids, ...start.caller } : resumedContext(ids, start.pending);
    const controller = new AbortController();
    const abandon = () => controller.abort(new DOMException('Strands left the invocation.', 'AbortError'));
    const signal = AbortSignal.any([agent.cancelSignal, controller.signal]);
    setMaxListeners(0, signal);

    let instruments: Instruments | undefined;
    const span = openSpan<InvocationResult>((work) =>
      traceInvocation(context, identityOf(agent.model), (given) => {
        instruments = given;
        return work();
      }),
    );
    try {
      const chain = await tracing.with(span.context, () => Chain.open({ sources, context, signal, instruments }));
      return new Run(agent, settings, { start, context, chain, signal, span, abandon });
    } catch (error) {
      span.fail(error);
      throw error;
    }
  }

  private constructor(
    readonly agent: strands.Agent,
    settings: Settings,
    parts: Parts,
  ) {
    this.transcript = new Transcript(agent);
    this.maxAttempts = settings.maxAttempts;
    this.start = parts.start;
    this.context = parts.context;
    this.chain = parts.chain;
    this.signal = parts.signal;
    this.span = parts.span;
    this.abandon = parts.abandon;
  }

  /** Why nothing new may start, if there is a reason. */
  get stoppage(): 'cancelled' | 'hook_failed' | undefined {
    if (this.chain.failure) return 'hook_failed';
    return this.signal.aborted || this.cancellation ? 'cancelled' : undefined;
  }

  throwIfFailed(): void {
    if (this.chain.failure) throw this.chain.failure;
  }

  readonly fire: Chain['fire'] = (type, fields, options) =>
    tracing.with(this.span.context, () => this.chain.fire(type, fields, options));

  readonly callbacksDone: Chain['callbacksDone'] = () => this.chain.callbacksDone();

  /** What a pause on these questions keeps. */
  pauseWith(approvals: Approvals, interrupts: Interrupt[]): Pending {
    const offeredTools = this.offeredTools ?? this.agent.tools.map(({ name }) => name);
    return { ...approvals.stored(interrupts), offeredTools, unreadableInputs: {} };
  }

  /** Opens a span under the invocation's. */
  openSpan<T>(trace: (work: () => Promise<T>) => Promise<T>): OpenSpan<T> {
    return tracing.with(this.span.context, () => openSpan(trace));
  }

  /** Fires MessageAdded for the transcript's last message. Returns false if a hook failed on it. */
  async announce(message: strands.Message): Promise<boolean> {
    const { transcript } = this;
    const history = transcript.read();
    const { fields, failure } = await this.fire(MessageAddedEvent, { message: transcript.view(message), history });
    if (!failure && fields.history !== history) transcript.write(fields.history);
    return !failure;
  }
}
