import type { InvocationResult, Message } from 'hookbus';
import type { EndReason, Invocation, ModelReply } from 'hookbus/host';
import { outOfOrder, readReply } from 'hookbus/internal/engine';
import type { StepsRequest, StepsRequest_End } from 'hookbus/proto/host';
import type { Channel } from './channel.js';
import { ModelSteps } from './model-steps.js';
import { RemoteParsers } from './remote-parsers.js';
import type { SharedConversation } from './shared-conversation.js';
import { ToolSteps } from './tool-steps.js';
import { type Answer, fromWireError, invalid, PROCEED, readJson, toWireError } from './wire.js';

const MAY_EDIT_HISTORY: readonly unknown[] = ['model', 'addMessage', 'tools'];

/** Hands a caller's requests to the engine, from the input to the end. Every rule is the engine's. */
export class RemoteInvocation {
  /** The id of the caller's `end`, once that has come. */
  endId: number | undefined;

  readonly #parsers: RemoteParsers;
  readonly #model: ModelSteps;
  readonly #tools: ToolSteps;
  readonly #atWork = new Set<Promise<void>>();

  constructor(
    private readonly invocation: Invocation,
    private readonly conversation: SharedConversation,
    private readonly channel: Channel,
    private readonly controller: AbortController,
  ) {
    this.#parsers = new RemoteParsers(channel.notify);
    this.#model = new ModelSteps(invocation, conversation, channel.notify);
    this.#tools = new ToolSteps(invocation, this.#parsers);
  }

  /** Settles as the invocation's `end` does, which it reaches whatever becomes of the stream. */
  async serve(id: number, input: readonly Message[]): Promise<InvocationResult> {
    this.#answer(id, async () => ((await this.invocation.input(input)).type === 'proceed' ? PROCEED : undefined));
    let reason: EndReason | undefined;
    try {
      reason = await this.#takeSteps();
    } catch (error) {
      this.controller.abort(error);
    }
    this.#parsers.close();
    const { signal } = this.controller;
    if (signal.aborted) {
      reason = { error: signal.reason };
      await this.#tools.abandon(signal.reason);
    }
    try {
      return await this.invocation.end(reason);
    } finally {
      await Promise.all(this.#atWork);
    }
  }

  async #takeSteps(): Promise<EndReason | undefined> {
    for (;;) {
      const request = await this.channel.receive();
      const { id, step } = request;
      // These two have no answer to carry an error, so a fault in them fails the stream.
      if (step?.$case === 'output') this.#model.output(step.value);
      else if (step?.$case === 'parsed') this.#parsers.answer(id, step.value);
      else if (step?.$case === 'end') return this.#end(id, step.value);
      else this.#answer(id, () => this.#take(request));
    }
  }

  async #take({ history, step }: StepsRequest): Promise<Answer> {
    if (step?.$case !== 'call' && this.#atWork.size > 0)
      throw outOfOrder('A step', 'await the answer to the one before it');
    if (history) {
      if (!MAY_EDIT_HISTORY.includes(step?.$case) || this.#tools.isOpen) {
        throw invalid('The history may change only with begin, model, add_message and tools, and not in a batch.');
      }
      this.conversation.edit(history);
    }
    switch (step?.$case) {
      case 'model':
        return this.#model.begin(step.value);
      case 'settleModel':
        return this.#model.settle(step.value);
      case 'addMessage':
        return this.#model.addMessage(step.value);
      case 'tools':
        return this.#tools.begin(step.value);
      case 'call':
        return this.#tools.call(step.value);
      case 'endTools':
        return this.#tools.end(step.value);
      default:
        throw invalid('The request names no step that can be taken in an invocation that has begun.');
    }
  }

  /** It doesn't wait, since calls overlap, and a step may need the caller's `parsed` or be overtaken by `end`. */
  #answer(id: number, take: () => Promise<Answer>): void {
    const { invocation } = this;
    const answered = take()
      .catch((error: unknown): Answer => ({ $case: 'error', value: toWireError(error) }))
      .then((kind) => {
        this.#atWork.delete(answered);
        const over = invocation.result !== undefined || invocation.stopped !== undefined;
        this.channel.send({ id, kind, over, wantsTools: invocation.wantsTools, ...this.conversation.takeChanges() });
      });
    this.#atWork.add(answered);
  }

  async #end(id: number, { reason }: StepsRequest_End): Promise<EndReason | undefined> {
    this.endId = id;
    if (reason?.$case === 'error') {
      // A caller hands back the error that a step gave it, which must still count as that hook's failure.
      const failure = reason.value.name === 'HookError' ? this.invocation.failure : undefined;
      return { error: failure ?? fromWireError(reason.value) };
    }
    if (reason?.$case === 'last') return readReply(readJson('last message', reason.value) as ModelReply);
    if (!reason?.value) return undefined;
    if (reason.$case === 'abort') this.controller.abort();
    else if (this.#atWork.size > 0) throw outOfOrder('end with pause', 'await the answer to each step first');
    else if (!this.invocation.result && !this.invocation.stopped) await this.invocation.pause();
    return undefined;
  }
}
