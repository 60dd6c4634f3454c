import type { Message, ToolSpec } from 'hookbus';
import type { Invocation, ModelCall, ModelReply, ModelStep } from 'hookbus/host';
import { outOfOrder, readMessage, readModelCall } from 'hookbus/internal/engine';
import { checkToolPairs } from 'hookbus/internal/events';
import { Refusal } from 'hookbus/internal/serving';
import { MAX_EVENT_BYTES, toPlainJson } from 'hookbus/internal/values';
import type * as wire from 'hookbus/proto/host';
import { fromWireList, toWireList } from './message-lists.js';
import type { SharedConversation } from './shared-conversation.js';
import { type Answer, fromWireError, invalid, type Notify, PROCEED, reading, readJson } from './wire.js';

/** The model calls of one invocation, and the messages that come of them. */
export class ModelSteps {
  #step: ModelStep | undefined;
  #outputLength = 0;
  /** They seldom change, and the bus sends a value that keeps its identity only once. */
  #specs = { json: '', value: [] as ToolSpec[] };

  constructor(
    private readonly invocation: Invocation,
    private readonly conversation: SharedConversation,
    private readonly notify: Notify,
  ) {}

  async begin(request: wire.StepsRequest_Model): Promise<Answer> {
    const { modelId, contextWindow, systemPrompt } = request;
    const toolSpecs = this.#readSpecs(request.toolSpecs);
    const messages = request.messages && fromWireList('messages', request.messages, this.conversation.known);
    const step = await this.invocation.model({ modelId, contextWindow, systemPrompt, toolSpecs, messages });
    if (step.type === 'refused') return undefined;

    this.#step = step;
    this.#outputLength = 0;
    const { input, streamsLive, signal } = step;
    // Without stream hooks this is the invocation's own signal, which only the caller aborts.
    if (!streamsLive) signal.addEventListener('abort', this.#stopModel, { once: true });
    return {
      $case: 'modelInput',
      value: {
        // The answer brings the caller's history up to date first.
        messages: toWireList(input.messages, this.conversation.own.history),
        systemPrompt: input.systemPrompt,
        toolSpecs: input.toolSpecs === toolSpecs ? undefined : toPlainJson(input.toolSpecs),
        streamsLive,
      },
    };
  }

  output({ kind }: wire.StepsRequest_Output): void {
    const step = this.#open('output');
    if (!kind) throw invalid('The output is empty. Set text, end_of_text or other.');
    if (kind.$case === 'endOfText') return step.endText();
    this.#outputLength += kind.value.length;
    if (this.#outputLength > MAX_EVENT_BYTES) {
      throw new Refusal(
        'too_large',
        `The reply is longer than ${MAX_EVENT_BYTES / 2 ** 20} MiB. Limit the model's output.`,
      );
    }
    (kind.$case === 'text' ? step.text : step.otherOutput)(kind.value);
  }

  async settle({ outcome, defer }: wire.StepsRequest_SettleModel): Promise<Answer> {
    const step = this.#open('settle_model');
    if (!outcome) throw invalid('settle_model is empty. Set reply or error.');
    this.#step = undefined;
    step.signal.removeEventListener('abort', this.#stopModel);
    const verdict = await step.settle(readOutcome(outcome), { append: !defer });
    if (verdict.type === 'refused') return undefined;
    if (verdict.type === 'retry') return { $case: 'retry', value: {} };
    return { $case: 'reply', value: { message: toPlainJson(verdict.message), stopReason: verdict.stopReason } };
  }

  async addMessage(request: wire.StepsRequest_AddMessage): Promise<Answer> {
    const message = readMessage(readJson('message', request.message) as Message);
    if (!request.stopReason) return this.invocation.message(message).then(() => PROCEED);
    if (this.#step || this.invocation.result) throw outOfOrder('add_message', 'a reply follows its settle_model');
    const { own } = this.conversation;
    const history = [...own.history, message];
    reading('message', () => checkToolPairs(history));
    own.history = history;
    await this.invocation.messageAdded(message, request.stopReason);
    return PROCEED;
  }

  readonly #stopModel = (): void => this.notify({ $case: 'stopModel', value: {} });

  #open(request: string): ModelStep {
    if (this.#step) return this.#step;
    throw outOfOrder(request, 'no model call is open. Send model first');
  }

  #readSpecs(json: string): ToolSpec[] {
    if (json !== this.#specs.json) {
      const { toolSpecs = [] } = readModelCall<ModelCall>({ modelId: '', toolSpecs: readJson('tool_specs', json) });
      this.#specs = { json, value: toolSpecs };
    }
    return this.#specs.value;
  }
}

/** A reply that can't be read is the model's error, as any other unusable reply is. */
function readOutcome(outcome: NonNullable<wire.StepsRequest_SettleModel['outcome']>) {
  if (outcome.$case === 'error') return { error: fromWireError(outcome.value) };
  try {
    return { reply: readJson('reply', outcome.value) as ModelReply };
  } catch (error) {
    return { error };
  }
}
