import { PassThrough } from 'node:stream';
import * as strands from '@strands-agents/sdk';
import type { Message } from 'hookbus';
import type { ModelInput, ModelOutcome, ModelReply, ModelStep, ModelVerdict } from 'hookbus/host';
import { readReply } from 'hookbus/internal/engine';
import { copy, isSame } from 'hookbus/internal/values';
import { traceModelCall } from 'hookbus/telemetry';
import { assistantMessage, fromStrandsMessage, toolUseBlocksOf, toStrandsMessage } from './content.js';
import { fromStrandsStopReason, fromStrandsUsage, identityOf, toStrandsStopReason } from './model-terms.js';
import { type Run, unlessStopped } from './run.js';
import { type Reply, ShownReply } from './shown-reply.js';
import { type Streamed, stepThrough } from './spans.js';

export type CallModel = strands.MiddlewareNextOf<typeof strands.InvokeModelStage>;

interface Attempt {
  /** Missing after an abort or a hook's failure. */
  readonly verdict: ModelVerdict | undefined;
  readonly given: Reply | undefined;
}

/** One attempt at a model call. A reply that is never to be used has the stop reason `retry` or `cancelled`. */
export async function* callModel(run: Run, call: strands.InvokeModelContext, next: CallModel): Streamed<Reply> {
  const { invocation, transcript } = run;
  const { modelId } = identityOf(call.model);
  const contextWindow = call.model.getConfig().contextWindowLimit;
  const step = await unlessStopped(run, invocation.model({ ...readRequest(call, run), modelId, contextWindow }));
  if (step?.type !== 'proceed') return { message: assistantMessage(''), stopReason: 'cancelled' };

  const shown = new ShownReply(call);
  const attempt = attemptCall(run, step, call, next);
  const { verdict, given } = yield* step.streamsLive ? attempt : showReleased(run, step, attempt, shown);
  if (verdict?.type !== 'use') {
    run.wantsRetry = verdict?.type === 'retry';
    const stopReason = run.wantsRetry ? 'retry' : 'cancelled';
    const unused = { message: assistantMessage(''), stopReason, metadata: given?.metadata };
    if ((step.streamsLive || shown.text) && !run.wantsRetry) yield* shown.finish(unused);
    return unused;
  }

  const reply = toStrandsReply(verdict, given);
  transcript.remember(reply.message, verdict.message);
  if (!(step.streamsLive && reply.message === given?.message)) yield* shown.finish(reply);
  if (reply.stopReason === 'maxTokens') {
    throw new strands.MaxTokensError('The model reached its token limit. Raise maxTokens.', reply.message);
  }
  return reply;
}

/** Calls the model, and has its reply judged. It yields the model's own events only if no hook comes before the caller. */
async function* attemptCall(
  run: Run,
  step: ModelStep,
  call: strands.InvokeModelContext,
  next: CallModel,
): Streamed<Attempt> {
  let given: Reply | undefined;
  let outcome: ModelOutcome | undefined;
  try {
    const stage = replyOf(() => next(writeRequest(call, step.input, run)));
    const trace = (work: () => Promise<Reply>) =>
      traceModelCall(identityOf(call.model), () => work().then(fromStrandsReply).then(readReply));
    given = yield* stepThrough({ ...run, signal: step.signal }, stage, trace, (event) => {
      if (event.type === 'modelStreamUpdateEvent') feedText(step, event.event);
      return step.streamsLive;
    });
    outcome = { reply: fromStrandsReply(given) };
  } catch (error) {
    outcome = { error };
  } finally {
    // Without an outcome, the caller has left the stream.
    if (!outcome) run.abandon();
  }
  const verdict = await unlessStopped(run, step.settle(outcome, { append: false }));
  // A model that a hook has cut short is still at work, and Strands gives it no signal but the agent's.
  if (!given && step.signal.aborted) run.agent.cancel();
  return { verdict, given };
}

function feedText(step: ModelStep, event: strands.ModelStreamEvent): void {
  if (event.type === 'modelContentBlockStopEvent') step.endText();
  if (event.type !== 'modelContentBlockDeltaEvent') return;
  const { delta } = event;
  if (delta.type === 'textDelta') step.text(delta.text);
  else if (delta.type === 'toolUseInputDelta') step.otherOutput(delta.input);
  else if (delta.type === 'reasoningContentDelta') step.otherOutput(delta.text ?? '');
}

/** Shows the text that stream hooks let go, while an attempt that yields nothing runs beside it. */
async function* showReleased(
  run: Run,
  step: ModelStep,
  attempt: Streamed<Attempt>,
  shown: ShownReply,
): Streamed<Attempt> {
  const released = new PassThrough({ objectMode: true });
  // What comes once the step has settled is the whole reply, which is shown in its own blocks.
  run.onText = (text) => step.settled || released.write(text);
  const ended = attempt.next().finally(() => released.end());
  const settled = Promise.allSettled([ended]);
  try {
    for await (const text of released) yield* shown.add(text);
    return (await ended).value as Attempt;
  } finally {
    run.onText = undefined;
    // If the model is still at work, the caller has left the stream.
    if (!step.settled) run.abandon();
    await settled;
  }
}

/** What Strands is about to send, as hooks see it. */
function readRequest(call: strands.InvokeModelContext, { transcript }: Run): ModelInput {
  return {
    messages: call.messages.map(transcript.view),
    toolSpecs: call.toolSpecs.map(({ name, description, inputSchema = { type: 'object' } }) =>
      copy({ name, description, inputSchema: { ...inputSchema } }),
    ),
    systemPrompt: textOfPrompt(call.systemPrompt),
  };
}

/** The call as the hooks left it. What they did not change keeps Strands' own form, with its cache points. */
function writeRequest(
  call: strands.InvokeModelContext,
  { messages, toolSpecs, systemPrompt }: ModelInput,
  { transcript }: Run,
): strands.InvokeModelContext {
  const { toolChoice } = call;
  const canChoose = toolSpecs.some(
    ({ name }) => !(toolChoice && 'tool' in toolChoice) || toolChoice.tool.name === name,
  );
  return {
    ...call,
    messages: transcript.restore(messages, call.messages),
    toolSpecs: toolSpecs.map((spec) => ({ ...call.toolSpecs.find(({ name }) => name === spec.name), ...copy(spec) })),
    systemPrompt: systemPrompt === textOfPrompt(call.systemPrompt) ? call.systemPrompt : systemPrompt,
    toolChoice: canChoose ? toolChoice : undefined,
  };
}

function textOfPrompt(prompt: strands.SystemPrompt | undefined): string | undefined {
  if (!Array.isArray(prompt)) return prompt;
  return prompt
    .flatMap((block) => {
      if (block.type === 'textBlock') return block.text;
      return block.type === 'guardContentBlock' ? (block.text?.text ?? []) : [];
    })
    .join('\n');
}

async function* replyOf(start: () => ReturnType<CallModel>): Streamed<Reply> {
  try {
    return (yield* start()).result;
  } catch (error) {
    // This error carries the text so far to the caller, so that text is judged as a reply.
    if (!(error instanceof strands.MaxTokensError)) throw error;
    const message = error.partialMessage;
    const metadata = { type: 'modelMetadataEvent', usage: message.metadata?.usage } as const;
    return { message, stopReason: 'maxTokens', metadata };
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
