import * as strands from '@strands-agents/sdk';
import { AfterModelCallEvent, BeforeModelCallEvent, type Message, type StepOutcome, type Usage } from 'hookbus';
import { Step } from 'hookbus/internal/chain';
import { isSet } from 'hookbus/internal/contract';
import { checkReply, messageSchema } from 'hookbus/internal/events';
import { addUsage, waitToRetry } from 'hookbus/internal/loop-rules';
import { admit, estimateTokens, InvalidValue } from 'hookbus/internal/values';
import { traceModelCall } from 'hookbus/telemetry';
import { fromStrandsMessage, said, toolUseBlocksOf, toStrandsMessage } from './content.js';
import { readRequest, writeRequest } from './model-request.js';
import {
  describeError,
  fromStrandsStopReason,
  fromStrandsUsage,
  identityOf,
  toStrandsStopReason,
} from './model-terms.js';
import { type Reply, replayReply } from './replay-reply.js';
import type { Run } from './run.js';
import { stepThrough } from './step-through.js';

export type CallModel = strands.MiddlewareNextOf<typeof strands.InvokeModelStage>;
type Streamed<Result> = AsyncGenerator<strands.AgentStreamEvent, Result, undefined>;

interface Made {
  readonly outcome: StepOutcome;
  readonly reply?: Reply;
  readonly error?: unknown;
}

/** What Strands is given in place of a reply that is never to be used. */
export function noReply(stopReason: 'cancelled' | 'retry', metadata?: Reply['metadata']): Reply {
  return { message: said(''), stopReason, metadata };
}

/** One attempt at a model call. Strands makes the retries, so that each starts from the history as hooks left it. */
export class ModelCall {
  wantsRetry = false;

  readonly #step = new Step();
  #flowed = false;

  constructor(
    private readonly run: Run,
    private readonly call: strands.InvokeModelContext,
    private readonly attempt: number,
  ) {}

  async *make(next: CallModel): Streamed<Reply> {
    const { run, call } = this;
    const request = readRequest(call, run.transcript);
    const before = await run.fire(
      BeforeModelCallEvent,
      {
        ...request,
        modelId: identityOf(call.model).modelId,
        contextWindow: call.model.getConfig().contextWindowLimit,
        projectedInputTokens: estimateTokens(request),
        history: run.transcript.read(),
      },
      { step: this.#step },
    );
    run.cancellation ??= before.cancellation;
    run.offeredTools = before.fields.toolSpecs.map(({ name }) => name);

    let made: Made | undefined = run.stoppage && { outcome: run.stoppage };
    try {
      made ??= yield* this.#generate(() => next(writeRequest(call, before.fields, run.transcript)));
    } finally {
      // The caller has left the stream.
      if (!made) await this.#judge({ outcome: 'error', error: run.signal.reason });
    }

    const passed = await this.#judge(made);
    const reply = passed ?? noReply(this.wantsRetry ? 'retry' : 'cancelled', made.reply?.metadata);
    if (passed && !(this.#flowed && passed.message === made.reply?.message)) yield* replayReply(call, passed);
    if (!passed && this.#flowed && !this.wantsRetry) yield* replayReply(call, reply);
    if (reply.stopReason === 'maxTokens') {
      throw new strands.MaxTokensError('The model reached its token limit. Raise maxTokens.', reply.message);
    }
    return reply;
  }

  async *#generate(start: () => ReturnType<CallModel>): Streamed<Made> {
    const { run, call } = this;
    const span = run.openSpan<{ stopReason: string; usage?: Usage }>((work) =>
      traceModelCall(identityOf(call.model), work),
    );
    const flows = () => (this.#flowed = !run.chain.holdsStream('AfterModelCall', this.#step));
    let made: Made | undefined;
    try {
      made = { outcome: 'ok', reply: yield* unwrap(stepThrough(start(), run.signal, span.context, flows)) };
    } catch (error) {
      made = { outcome: 'error', error: run.signal.aborted ? run.signal.reason : error };
    } finally {
      if (!made) run.abandon();
      const reply = made?.reply;
      if (reply) span.end({ stopReason: fromStrandsStopReason(reply.stopReason), usage: usageOf(reply) });
      else span.fail(describeError(made ? made.error : run.signal.reason, run.signal));
    }
    return made;
  }

  /** Fires AfterModelCall. Returns the reply that passed, if any, and throws an error that no hook has answered. */
  async #judge({ outcome, reply, error }: Made): Promise<Reply | undefined> {
    const { run } = this;
    const { transcript } = run;
    const usage = reply && usageOf(reply);
    if (usage) addUsage(run.usage, usage);

    const history = transcript.read();
    const failed = outcome === 'error';
    const after = await run.fire(
      AfterModelCallEvent,
      {
        outcome,
        attempt: this.attempt,
        error: failed ? describeError(error, run.signal) : undefined,
        usage,
        stopResponse: reply && {
          message: transcript.view(reply.message),
          stopReason: fromStrandsStopReason(reply.stopReason),
        },
        history,
      },
      { step: this.#step, locked: reply || failed ? undefined : ['stopResponse', 'retry'] },
    );
    const { fields } = after;
    if (fields.history !== history) transcript.write(fields.history);
    run.cancellation ??= after.cancellation;

    if (failed && after.failure && !run.signal.aborted) throw error;
    if (!run.stoppage && isSet(fields.retry)) {
      await waitToRetry(run, AfterModelCallEvent.name, after);
      this.wantsRetry = !run.stoppage;
    }
    if (run.stoppage || this.wantsRetry) return undefined;
    if (!fields.stopResponse) throw error;
    return this.#toReply(fields.stopResponse, reply);
  }

  #toReply({ message: view, stopReason }: { message: Message; stopReason: string }, given: Reply | undefined): Reply {
    const unchanged = given && this.run.transcript.view(given.message) === view;
    const message = unchanged ? given.message : toStrandsMessage(view, given?.message);
    // Strands throws at a tool_use without calls, where our loop ends the turn.
    const callsNothing = stopReason === 'tool_use' && toolUseBlocksOf(message).length === 0;
    return { ...given, message, stopReason: callsNothing ? 'endTurn' : toStrandsStopReason(stopReason) };
  }
}

async function* unwrap(stage: ReturnType<CallModel>): Streamed<Reply> {
  try {
    const { result } = yield* stage;
    checkReply(admit(messageSchema, fromStrandsMessage(result.message)));
    // Some models say endTurn beside tool calls.
    const wantsTools = result.stopReason === 'endTurn' && toolUseBlocksOf(result.message).length > 0;
    return wantsTools ? { ...result, stopReason: 'toolUse' } : result;
  } catch (error) {
    if (error instanceof InvalidValue) throw new TypeError(`The model's reply can't be used: ${error.message}.`);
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

function usageOf({ metadata }: Reply): Usage | undefined {
  return metadata?.usage && fromStrandsUsage(metadata.usage);
}
