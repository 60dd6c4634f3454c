import { randomUUID } from 'node:crypto';
import { generateText, jsonSchema, stepCountIs, streamText } from 'ai';
import type { InvocationResult, Message } from 'hookbus';
import type { AgentOptions, InvokeOptions, Prompt, StreamEvent, Tool } from 'hookbus/agent';
import { AiSdkHost, type Caller, outcomeOf } from 'hookbus/ai-sdk';
import type { Conversation } from 'hookbus/host';
import { Content } from '../../../libs/adapters/src/ai-sdk/content.js';
import { fromFinishReason } from '../../../libs/adapters/src/ai-sdk/model-terms.js';
import { toToolOutput } from '../../../libs/adapters/src/ai-sdk/tool-output.js';
import { zodDefinitions } from '../../../libs/testing/src/conformance/tools.js';
import { aiSdkModel } from './ai-sdk-model.js';

function toSdkTool(tool: Tool) {
  const { name, description, inputSchema } = tool.spec;
  const definition = zodDefinitions.get(tool);
  if (definition) {
    const execute = (input) => definition.run(input, {} as never);
    return [name, { description, inputSchema: definition.inputSchema, execute }];
  }
  const execute = async (input, { toolCallId: toolUseId, abortSignal: signal }) => {
    const content = await tool.run(input, { toolUseId, signal, context: {} as never });
    return toToolOutput({ toolUseId, content });
  };
  return [name, { description, inputSchema: jsonSchema(inputSchema), execute, toModelOutput: ({ output }) => output }];
}

/** Puts the AI SDK's calls, parts and results in the words of our own `Agent`. It decides nothing. */
export class AiSdkSubject {
  readonly #host: AiSdkHost;
  readonly #conversation: Conversation;
  readonly #caller: Caller;
  readonly #options;

  constructor({ model, systemPrompt, tools = [], messages = [], sessionId = randomUUID(), ...options }: AgentOptions) {
    const { name, hooks = [], bus, maxAttempts, promptDuringPause, pendingWriters } = options;
    this.#host = new AiSdkHost({ name, hooks, bus, maxAttempts, promptDuringPause, pendingWriters });
    this.#conversation = { history: [...messages] };
    this.#caller = { sessionId, conversation: this.#conversation, contextWindow: model.contextWindow };
    this.#options = {
      model: aiSdkModel(model),
      system: systemPrompt,
      tools: Object.fromEntries(tools.map(toSdkTool)),
      stopWhen: stepCountIs(100),
    };
  }

  get messages(): Message[] {
    return this.#conversation.history;
  }

  async invoke(prompt: Prompt, options?: InvokeOptions): Promise<InvocationResult> {
    return toResult(await this.#call(generateText, toMessages(prompt), options));
  }

  async resume(answers: Readonly<Record<string, unknown>>, options?: InvokeOptions): Promise<InvocationResult> {
    return toResult(await this.#call(generateText, [], { ...options, answers }));
  }

  async *stream(prompt: Prompt, options?: InvokeOptions): AsyncGenerator<StreamEvent, InvocationResult> {
    const left = new AbortController();
    const signal = AbortSignal.any([left.signal, options?.signal ?? left.signal]);
    const streaming = await this.#call(streamText, toMessages(prompt), { ...options, signal });
    let shown = false;
    try {
      for await (const part of streaming.fullStream) {
        if (part.type === 'error') throw part.error;
        if (part.type === 'abort') throw signal.reason;
        if (part.type === 'start-step' && shown) yield { type: 'reset' };
        if (part.type.endsWith('-step')) shown = false;
        if (part.type === 'text-delta' && part.text && !part.providerMetadata?.hookbus) {
          shown = true;
          yield { type: 'text', text: part.text };
        }
        const { toolCallId: toolUseId, toolName: name, input } = part;
        if (part.type === 'tool-call') yield { type: 'toolUse', toolUse: { toolUseId, name, input } };
        if (part.type === 'tool-result' || part.type === 'tool-error') {
          const blocks = this.messages.flatMap(({ content }) => content);
          const { toolResult } = blocks.findLast((block) => block.toolResult?.toolUseId === toolUseId);
          yield { type: 'toolResult', toolResult };
        }
      }
    } finally {
      left.abort();
      await streaming.consumeStream();
    }
    const [steps, totalUsage] = await Promise.all([streaming.steps, streaming.totalUsage]);
    const result = toResult({ steps, totalUsage });
    yield { type: 'result', result };
    return result;
  }

  #call(call, messages, { signal, ...caller }: InvokeOptions & { answers?: object } = {}) {
    const whole = { ...caller, ...this.#caller };
    return this.#host.wrap(call, whole)({ ...this.#options, messages, abortSignal: signal, onError() {} });
  }
}

function toMessages(prompt: Prompt) {
  const content = typeof prompt === 'string' ? [{ text: prompt }] : [...prompt];
  return new Content().toMessages([{ role: 'user', content }]);
}

function toResult({ steps, totalUsage }): InvocationResult {
  const { text, content, finishReason, rawFinishReason, providerMetadata } = steps.at(-1);
  const outcome = outcomeOf(providerMetadata);
  const parts = content.filter(({ type }) => type === 'text' || type === 'tool-call');
  const [message] = new Content().fromMessages([{ role: 'assistant', content: parts }]);
  const stopReason = fromFinishReason({ unified: finishReason, raw: rawFinishReason });
  return {
    text,
    message,
    stopReason: outcome.cancelledBy ? rawFinishReason : stopReason,
    ...outcome,
    usage: { inputTokens: totalUsage.inputTokens ?? 0, outputTokens: totalUsage.outputTokens ?? 0 },
  };
}
