import { type Message, toolUsesOf } from 'hookbus';
import type { ModelReply, ModelStep } from 'hookbus/host';
import { isSame } from 'hookbus/internal/values';
import { traceModelCall } from 'hookbus/telemetry';
import { collectStream, readReply, readRequest, writeRequest } from './attempt.js';
import { toFinishReason, totalUsage } from './model-terms.js';
import { toMetadata } from './outcome.js';
import type { Run } from './run.js';
import type { Generated, Model, ModelOptions, ReplyPart, Streaming, StreamPart } from './sdk-types.js';
import { ShownReply } from './shown-reply.js';
import type { Tools } from './tools.js';

/** The model that the SDK gets for one step. It answers with the real model's reply as the hooks left it. */
export class StandInModel implements Model {
  readonly specificationVersion: 'v3';
  readonly provider: string;
  readonly modelId: string;
  /** The SDK's copy of the messages is never sent, so it is to download nothing for them. */
  readonly supportedUrls = { '*/*': [/./] };

  readonly #usages: Generated['usage'][] = [];
  #latest: { given: Generated; reply: ModelReply } | undefined;

  /** `messages` are what `prepareStep` wants sent in place of the history. */
  constructor(
    private readonly model: Model,
    private readonly run: Run,
    private readonly tools: Tools,
    private readonly messages?: Message[],
  ) {
    this.specificationVersion = model.specificationVersion;
    this.provider = model.provider;
    this.modelId = model.modelId;
  }

  doGenerate(options: ModelOptions): Promise<Generated> {
    return this.run.within(options.abortSignal, () => this.#answer(options));
  }

  /** Until there is something to show it rejects with the model's error, so that the SDK's `maxRetries` still works. */
  doStream(options: ModelOptions): Promise<Streaming> {
    return new Promise((resolve, reject) => {
      let parts: ReadableStreamDefaultController<StreamPart> | undefined;
      let open = true;
      const stream = new ReadableStream<StreamPart>({
        start: (controller) => void (parts = controller),
        cancel: () => void (open = false),
      });
      let started = false;
      const show = (part: StreamPart) => {
        if (!started) parts?.enqueue({ type: 'stream-start', warnings: this.#latest?.given.warnings ?? [] });
        started = true;
        resolve({ stream, request: this.#latest?.given.request });
        if (open) parts?.enqueue(part);
      };
      const shown = new ShownReply(show);
      void this.run
        .within(options.abortSignal, () => this.#answer(options, shown))
        .then((reply) => shown.finish(reply))
        .catch((error: unknown) => {
          if (!started) return reject(error);
          shown.reset();
          show({ type: 'error', error });
        })
        .finally(() => open && parts?.close());
    });
  }

  async #answer(options: ModelOptions, shown?: ShownReply): Promise<Generated> {
    const { invocation, contextWindow } = this.run;
    const { modelId, messages } = this;
    while (!invocation.result) {
      const step = await invocation.model({
        ...readRequest(options),
        modelId,
        contextWindow,
        ...(messages && { messages }),
      });
      if (step.type === 'refused') break;
      const verdict = await this.#attempt(step, options, shown);
      if (verdict.type === 'retry') shown?.reset();
      if (verdict.type !== 'use') continue;
      if (!invocation.result) await this.tools.judge();
      return this.#toGenerated(verdict);
    }
    return this.#toGenerated(invocation.result as NonNullable<typeof invocation.result>);
  }

  async #attempt(step: ModelStep, options: ModelOptions, shown: ShownReply | undefined) {
    const { model, run } = this;
    // What comes once the step has settled is the whole reply, which is shown in its own blocks.
    run.onProgress = (event) => event.type === 'text' && !step.settled && shown?.text(event.text);
    const onReasoning = (index: number, text: string) => shown?.reasoning(index, step.streamsLive ? text : '');
    return step.run(
      async (input) => {
        const request = { ...writeRequest(options, input, run.content, model), abortSignal: step.signal };
        const given = await (shown ? collectStream(model, request, step, onReasoning) : model.doGenerate(request));
        this.#usages.push(given.usage);
        this.#latest = { given, reply: readReply(given, run.content) };
        return this.#latest.reply;
      },
      (work) => traceModelCall(model, work),
    );
  }

  #toGenerated({ message, stopReason }: Pick<ModelReply, 'message' | 'stopReason'>): Generated {
    const { result } = this.run.invocation;
    const { given, reply } = this.#latest ?? {};
    // Sources and metadata can quote the reply, so they go only with one that has passed as it was.
    const unchanged = isSame(message, reply?.message) ? given : undefined;
    const metadata = toMetadata(result);
    const ending = result?.stopReason ?? stopReason;
    const { body: _beforeHooks, ...response } = given?.response ?? {};
    return {
      content: [
        ...this.#partsOf(message, ending),
        ...(unchanged?.content.filter(({ type }) => type === 'source') ?? []),
      ],
      // At any reason but `stop` or `tool-calls`, and so at a pause, the SDK asks for no tool and takes no further step.
      finishReason: unchanged && ending === reply?.stopReason ? unchanged.finishReason : toFinishReason(ending),
      usage: totalUsage(this.#usages),
      providerMetadata: metadata ? { ...unchanged?.providerMetadata, ...metadata } : unchanged?.providerMetadata,
      warnings: given?.warnings ?? [],
      request: given?.request,
      response,
    };
  }

  #partsOf(message: Message, stopReason: string): ReplyPart[] {
    const { content, invocation } = this.run;
    // A hook has ended the turn with the reply that made the calls, and the SDK has had that one.
    if (stopReason === 'end_turn' && !this.#latest && toolUsesOf(message).length > 0) return [];
    const parts = message.content
      .flatMap((block) => content.toPart(block, this.specificationVersion))
      .map(({ providerOptions, ...part }) => ({
        ...part,
        ...(part.type === 'tool-call' && { input: JSON.stringify(part.input) }),
        // A refusal is marked, so that a reader of the stream can tell it from the model's words.
        providerMetadata: stopReason === 'cancelled' ? toMetadata(invocation.result) : providerOptions,
      }));
    // A question about the whole batch goes with its first call.
    const requests = (invocation.result?.interrupts ?? []).map(({ id, toolUseId }) => ({
      type: 'tool-approval-request',
      approvalId: id,
      toolCallId: toolUseId ?? toolUsesOf(message)[0]?.toolUseId,
    }));
    return [...parts, ...requests] as ReplyPart[];
  }
}
