import {
  AfterInvocationEvent,
  BeforeInvocationEvent,
  HookError,
  type InvocationResult,
  type Message,
  type StepOutcome,
  textOf,
  toolUsesOf,
} from 'hookbus';
import { Approvals } from 'hookbus/internal/approvals';
import { type Cancellation, Step } from 'hookbus/internal/chain';
import { isSet } from 'hookbus/internal/contract';
import type { Caller } from 'hookbus/internal/events';
import { CANCELLED, describeError, NO_RESULT } from 'hookbus/internal/loop-rules';
import type { Fields } from 'hookbus/internal/values';
import { AgentError } from '../errors.js';
import { callModel } from './model-call.js';
import { checkPromptAllowed, resumeBatch } from './pause.js';
import { addMessage, type Run, throwIfStopped } from './run.js';
import { type Batch, closeOpenCalls, runBatch } from './tool-batch.js';

/** A new prompt, or the answers to a pause. */
export type Request = { readonly prompt: Message } | { readonly answers: Fields };

/** One invocation, from BeforeInvocation to AfterInvocation. `sender` is whoever sent the prompt, or the answers. */
export async function invoke(run: Run, request: Request, sender: Caller): Promise<InvocationResult> {
  const { chain, conversation, signal } = run;
  const step = new Step([], chain.context.invocationId);

  const [ending] = await Promise.allSettled([converse(run, step, request, sender)]);

  const report =
    ending.status === 'fulfilled'
      ? { outcome: outcomeOf(ending.value), result: ending.value }
      : { outcome: outcomeOfError(ending.reason), error: describeError(ending.reason, signal) };
  await chain.fire(AfterInvocationEvent, { ...report, ...conversation }, { step });
  await chain.close();

  if (ending.status === 'rejected') throw ending.reason;
  if (chain.failure) throw chain.failure;
  return ending.value;
}

async function converse(run: Run, step: Step, request: Request, sender: Caller): Promise<InvocationResult> {
  const { chain, conversation } = run;
  const input = 'prompt' in request ? [request.prompt] : [];
  const { fields, cancellation } = await chain.fire(
    BeforeInvocationEvent,
    { messages: input, ...conversation },
    { step, resuming: 'answers' in request },
  );
  conversation.history = fields.history;
  conversation.pending = toolUsesOf(fields.history.at(-1)).length > 0 ? fields.pending : undefined;
  throwIfStopped(run);
  if (cancellation) return cancelled(run, cancellation);

  if ('answers' in request) {
    const batch = resumeBatch(run, request.answers, sender);
    const ended = await useTools(run, batch);
    if (ended) return ended;
    if (batch.approvals.tooLate) return cancelled(run, batch.approvals.tooLate);
  } else {
    checkPromptAllowed(run);
    await closeOpenCalls(run, conversation.pending ? NO_RESULT.declined : NO_RESULT.unknown);
  }
  for (const message of fields.messages) await addMessage(run, message);

  for (let turn = 1; turn <= run.maxTurns; turn++) {
    const ended = await takeTurn(run);
    if (ended) return ended;
  }
  throw new AgentError(
    'max_turns',
    `The model was still calling tools after ${run.maxTurns} turns. Raise maxTurns to allow more.`,
  );
}

/** One model call and its tools. Returns the result if the invocation ends here. */
async function takeTurn(run: Run): Promise<InvocationResult | undefined> {
  const reply = await callModel(run);
  if ('cancellation' in reply) return cancelled(run, reply.cancellation);

  const { message, stopReason, offeredTools, unreadableInputs } = reply;
  if (stopReason === 'tool_use' && toolUsesOf(message).length > 0) {
    return useTools(run, { offeredTools, unreadableInputs, approvals: new Approvals(run.chain.context) });
  }
  // Calls in a reply that was cut off or filtered can't be trusted.
  await closeOpenCalls(run, NO_RESULT.notRun);
  return result(run, message, stopReason);
}

async function useTools(run: Run, batch: Batch): Promise<InvocationResult | undefined> {
  const { message, endTurn } = await runBatch(run, batch);
  const { pending } = run.conversation;
  if (pending) return { ...result(run, message, 'interrupt'), interrupts: pending.interrupts };
  if (!isSet(endTurn)) return undefined;
  if (endTurn === true) return result(run, message, 'end_turn');

  const closing = said(endTurn);
  await addMessage(run, closing);
  run.emit?.({ type: 'text', text: endTurn });
  return result(run, closing, 'end_turn');
}

function cancelled(run: Run, { reason = CANCELLED, by }: Cancellation): InvocationResult {
  return { ...result(run, said(reason), 'cancelled'), cancelledBy: by };
}

function result({ usage }: Run, message: Message, stopReason: string): InvocationResult {
  return { text: textOf(message), message, stopReason, interrupts: [], usage };
}

function said(text: string): Message {
  return { role: 'assistant', content: [{ text }] };
}

function outcomeOf({ cancelledBy, interrupts }: InvocationResult): StepOutcome {
  if (cancelledBy) return 'cancelled';
  return interrupts.length > 0 ? 'interrupted' : 'ok';
}

function outcomeOfError(error: unknown): StepOutcome {
  return error instanceof HookError ? 'hook_failed' : 'error';
}
