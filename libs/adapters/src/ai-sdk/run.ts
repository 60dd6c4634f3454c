import { randomUUID } from 'node:crypto';
import { context as tracing } from '@opentelemetry/api';
import type { InvocationResult } from 'hookbus';
import { AgentError, type Conversation, type Host, type Invocation, type Progress, type Sender } from 'hookbus/host';
import { type OpenSpan, openInvocationSpan } from '../open-span.js';
import { Content } from './content.js';
import type { Model } from './sdk-types.js';

/** Who is calling, and in which conversation. With answers it describes the approver. */
export interface Caller extends Omit<Sender, 'invocationId'> {
  /** Holds the history, a pause and the hooks' state from call to call. With it, pass only the new messages. */
  readonly conversation?: Conversation | undefined;
  /** By interrupt id, the answers to a pause, where the SDK's yes or no is not enough. */
  readonly answers?: Readonly<Record<string, unknown>> | undefined;
  /** Whose stored conversation this is, when someone else answers. */
  readonly owner?: string | undefined;
  /** The model's limit in tokens, for hooks that keep a conversation within it. The SDK's models don't state theirs. */
  readonly contextWindow?: number | undefined;
}

/** The engine's invocation for one call of the SDK, and what the host keeps beside it. */
export interface Run {
  readonly invocation: Invocation;
  readonly conversation: Conversation;
  readonly content: Content;
  readonly contextWindow: number | undefined;
  readonly signal: AbortSignal;
  /** Gets the text of a reply as the hooks let it go. */
  onProgress?: ((event: Progress) => void) | undefined;
  /** Does work under the invocation's span. An abort of `signal`, such as one of the SDK's timeouts, meanwhile stops the run. */
  within<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T>;
  /** Ends the invocation, once. It rejects with the error, or with a hook's failure. */
  end(failed?: { error: unknown }): Promise<InvocationResult>;
}

const inUse = new WeakSet<Conversation>();
/** Some providers want a call's options back with its result, and a pause comes between the two. */
const pausedContent = new WeakMap<Conversation, Content>();

export async function openRun(
  host: Pick<Host, 'name' | 'begin'>,
  caller: Caller,
  model: Model,
  given: AbortSignal | undefined,
): Promise<Run> {
  const { conversation = { history: [] }, answers, owner, contextWindow, sessionId = randomUUID(), ...sender } = caller;
  if (inUse.has(conversation)) {
    throw new AgentError('busy', 'Another call is at work in this conversation. Wait until it has ended.');
  }
  const ids = { sessionId, invocationId: randomUUID() };
  const { span, instruments } = openInvocationSpan({ agent: host.name, attributes: {}, ...ids }, model);
  const controller = new AbortController();
  const signal = AbortSignal.any([controller.signal, given ?? controller.signal]);
  const onProgress = (event: Progress) => run.onProgress?.(event);
  const start = { conversation, answers, owner, signal, instruments, onProgress };

  inUse.add(conversation);
  const invocation = await tracing
    .with(span.context, () => host.begin({ ...sender, ...ids }, start))
    .catch((error: unknown) => close(span, conversation, Promise.reject(error)));
  let ended: Promise<InvocationResult> | undefined;
  const run: Run = {
    invocation,
    conversation,
    content: pausedContent.get(conversation) ?? new Content(),
    contextWindow,
    signal,
    async within(stepSignal, work) {
      const abort = () => controller.abort(stepSignal?.reason);
      if (stepSignal?.aborted) abort();
      stepSignal?.addEventListener('abort', abort);
      try {
        return await tracing.with(span.context, work);
      } finally {
        stepSignal?.removeEventListener('abort', abort);
      }
    },
    end(failed) {
      if (conversation.pending) pausedContent.set(conversation, run.content);
      else pausedContent.delete(conversation);
      // With no result and no error, it was `stopWhen` that ended the call, after a batch of tools.
      const message = conversation.history.findLast(({ role }) => role === 'assistant');
      const stopped = message && !signal.aborted ? { message, stopReason: 'tool_use' } : undefined;
      ended ??= close(span, conversation, invocation.end(failed ?? stopped));
      return ended;
    },
  };
  return run;
}

async function close<T extends InvocationResult>(
  span: OpenSpan<InvocationResult>,
  conversation: Conversation,
  ending: Promise<T>,
): Promise<T> {
  await ending.then(span.end, span.fail);
  inUse.delete(conversation);
  return ending;
}
