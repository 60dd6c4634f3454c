import { AfterModelCallEvent, BeforeModelCallEvent, type Message, type StepOutcome, textOf, toolUsesOf } from 'hookbus';
import { untilAborted } from 'hookbus/internal/async';
import { type Cancellation, Step } from 'hookbus/internal/chain';
import { isSet } from 'hookbus/internal/contract';
import { checkReply, copyMessage, messageSchema, usageSchema } from 'hookbus/internal/events';
import { addUsage, describeError, waitToRetry } from 'hookbus/internal/loop-rules';
import { admit, copy, estimateTokens, InvalidValue } from 'hookbus/internal/values';
import type { ModelRequest, ModelResponse } from 'hookbus/models';
import { traceModelCall } from 'hookbus/telemetry';
import { z } from 'zod';
import { ReplyStream } from './reply-stream.js';
import { addMessage, type Run, stoppage, throwIfStopped } from './run.js';

interface Reply {
  readonly message: Message;
  readonly stopReason: string;
  readonly offeredTools: string[];
  readonly unreadableInputs: Record<string, string>;
}

type Ending = Reply | { readonly cancellation: Cancellation };

/** Calls the model as often as the hooks ask, and adds the reply that they pass to the conversation. */
export async function callModel(run: Run): Promise<Ending> {
  for (let attempt = 1; ; attempt++) {
    throwIfStopped(run);
    const stream = new ReplyStream(run);
    let passed: string | undefined;
    try {
      const ending = await attemptCall(run, attempt, stream);
      if (ending && 'message' in ending) {
        await addMessage(run, ending.message);
        passed = textOf(ending.message);
      }
      if (ending) return ending;
    } finally {
      stream.finish(passed);
    }
  }
}

/** Returns nothing when a hook asked for a retry. */
async function attemptCall(run: Run, attempt: number, stream: ReplyStream): Promise<Ending | undefined> {
  const { chain, conversation, model, toolSpecs, systemPrompt } = run;
  const { history } = conversation;
  const step = new Step();
  const request = { messages: history, toolSpecs, systemPrompt };
  const { modelId, contextWindow } = model;

  const before = await chain.fire(
    BeforeModelCallEvent,
    { ...request, modelId, contextWindow, projectedInputTokens: estimateTokens(request), history },
    { step },
  );

  stream.start(step);
  const refusal = stoppage(run) ?? (before.cancellation && 'cancelled');
  const made: Made = refusal ? { outcome: refusal } : await generate(run, before.fields, stream);
  const { outcome, response } = made;

  const after = await chain.fire(
    AfterModelCallEvent,
    {
      outcome,
      attempt,
      error: 'error' in made ? describeError(made.error, run.signal) : undefined,
      usage: response?.usage,
      stopResponse: response && { message: response.message, stopReason: response.stopReason },
      history,
    },
    { step, locked: refusal && ['stopResponse', 'retry'] },
  );
  conversation.history = after.fields.history;

  if ('error' in made && after.failure) throw made.error;
  throwIfStopped(run);
  const cancellation = before.cancellation ?? after.cancellation;
  if (cancellation) return { cancellation };
  if (isSet(after.fields.retry)) {
    stream.finish(undefined);
    await waitToRetry(run, AfterModelCallEvent.name, after);
    return undefined;
  }
  if (!after.fields.stopResponse) throw made.error;
  return {
    ...after.fields.stopResponse,
    offeredTools: before.fields.toolSpecs.map(({ name }) => name),
    unreadableInputs: { ...response?.unreadableInputs },
  };
}

interface Made {
  readonly outcome: StepOutcome;
  readonly response?: ModelResponse;
  readonly error?: unknown;
}

async function generate(
  run: Run,
  { messages, toolSpecs, systemPrompt }: ModelRequest,
  stream: ReplyStream,
): Promise<Made> {
  const { model, signal } = run;
  try {
    const response = await traceModelCall(model, async () => {
      // A copy, or a model that edits its request would change what the hooks have judged.
      const request = { messages: messages.map(copyMessage), toolSpecs: copy(toolSpecs), systemPrompt };
      const generating = model.generate(request, { signal, onText: stream.write });
      return readResponse(await untilAborted(signal, generating));
    });
    if (response.usage) addUsage(run.usage, response.usage);
    return { outcome: 'ok', response };
  } catch (error) {
    return { outcome: 'error', error };
  }
}

const responseSchema = z.object({
  message: messageSchema,
  stopReason: z.string(),
  usage: usageSchema.optional(),
  unreadableInputs: z.record(z.string(), z.string()).optional(),
});

function readResponse(given: unknown): ModelResponse {
  try {
    const response = admit(responseSchema, given);
    checkReply(response.message);
    // Some models say end_turn beside tool calls.
    const wantsTools = response.stopReason === 'end_turn' && toolUsesOf(response.message).length > 0;
    return wantsTools ? { ...response, stopReason: 'tool_use' } : response;
  } catch (error) {
    throw error instanceof InvalidValue ? new TypeError(`The model's reply can't be used: ${error.message}.`) : error;
  }
}
