import { context as tracing } from '@opentelemetry/api';
import * as strands from '@strands-agents/sdk';
import type { Message } from 'hookbus';
import type { ModelOutcome, ModelReply, ModelStep } from 'hookbus/host';
import { readReply } from 'hookbus/internal/engine';
import { isSame } from 'hookbus/internal/values';
import { traceModelCall } from 'hookbus/telemetry';
import { assistantMessage, fromStrandsMessage, toolUseBlocksOf, toStrandsMessage } from './content.js';
import { readRequest, writeRequest } from './model-request.js';
import {
  describeError,
  fromStrandsStopReason,
  fromStrandsUsage,
  identityOf,
  toStrandsStopReason,
} from './model-terms.js';
import { openSpan } from './open-span.js';
import { type Reply, replayReply } from './replay-reply.js';
import { type Run, unlessStopped } from './run.js';
import { type Streamed, stepThrough } from './step-through.js';

export type CallModel = strands.MiddlewareNextOf<typeof strands.InvokeModelStage>;

/** One attempt at a model call. A reply that is never to be used has the stop reason `retry` or `cancelled`. */
export async function* callModel(
  run: Run,
  call: strands.InvokeModelContext,
  next: CallModel,
  attempt: number,
): Streamed<Reply> {
  const { invocation, transcript } = run;
  const model = { modelId: identityOf(call.model).modelId, contextWindow: call.model.getConfig().contextWindowLimit };
  const step = await unlessStopped(run, invocation.model({ ...readRequest(call, transcript), ...model, attempt }));
  if (step?.type !== 'proceed') return { message: assistantMessage(''), stopReason: 'cancelled' };

  const { outcome, given, flowed } = yield* generate(run, step, call, next);
  const verdict = await unlessStopped(run, step.settle(outcome, { append: false }));
  if (verdict?.type !== 'use') {
    const stopReason = verdict?.type === 'retry' ? 'retry' : 'cancelled';
    const unused = { message: assistantMessage(''), stopReason, metadata: given?.metadata };
    if (flowed && stopReason === 'cancelled') yield* replayReply(call, unused);
    return unused;
  }

  const reply = toStrandsReply(verdict, given);
  transcript.remember(reply.message, verdict.message);
  if (!(flowed && reply.message === given?.message)) yield* replayReply(call, reply);
  if (reply.stopReason === 'maxTokens') {
    throw new strands.MaxTokensError('The model reached its token limit. Raise maxTokens.', reply.message);
  }
  return reply;
}

/** `flowed` says whether the caller has seen any of what the model streamed. */
async function* generate(
  run: Run,
  step: ModelStep,
  call: strands.InvokeModelContext,
  next: CallModel,
): Streamed<{ outcome: ModelOutcome; given?: Reply; flowed: boolean }> {
  const { signal } = run;
  const span = tracing.with(run.span.context, () =>
    openSpan<ModelReply>((work) => traceModelCall(identityOf(call.model), work)),
  );
  let flowed = false;
  let outcome: ModelOutcome | undefined;
  try {
    const stage = replyOf(next(writeRequest(call, step.input, run.transcript)));
    const given = yield* stepThrough(stage, signal, span.context, () => (flowed = step.streamsLive));
    outcome = { reply: readReply(fromStrandsReply(given)) };
    span.end(outcome.reply);
    return { outcome, given, flowed };
  } catch (error) {
    outcome = { error: signal.aborted ? signal.reason : error };
    if (!signal.aborted) span.fail(describeError(error));
    return { outcome, flowed };
  } finally {
    // Without an outcome, the caller has left the stream.
    if (!outcome) run.abandon();
    if (signal.aborted) span.fail({ code: 'aborted' });
  }
}

async function* replyOf(stage: ReturnType<CallModel>): Streamed<Reply> {
  try {
    return (yield* stage).result;
  } catch (error) {
    // This error carries the text so far to the caller, so that text is judged as a reply.
    if (!(error instanceof strands.MaxTokensError)) throw error;
    const message = error.partialMessage;
    return {
      message,
      stopReason: 'maxTokens',
      metadata: { type: 'modelMetadataEvent', usage: message.metadata?.usage },
    };
  }
}

function fromStrandsReply({ message, stopReason, metadata }: Reply): ModelReply {
  const usage = metadata?.usage && fromStrandsUsage(metadata.usage);
  return { message: fromStrandsMessage(message), stopReason: fromStrandsStopReason(stopReason), usage };
}

function toStrandsReply(passed: { message: Message; stopReason: string }, given: Reply | undefined): Reply {
  const unchanged = given && isSame(passed.message, fromStrandsMessage(given.message));
  const message = unchanged ? given.message : toStrandsMessage(passed.message, given?.message);
  // Strands throws at a tool_use without calls, where the engine ends the turn.
  const callsNothing = passed.stopReason === 'tool_use' && toolUseBlocksOf(message).length === 0;
  return { ...given, message, stopReason: callsNothing ? 'endTurn' : toStrandsStopReason(passed.stopReason) };
}
