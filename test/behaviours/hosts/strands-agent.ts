import * as strands from '@strands-agents/sdk';
import { type InvocationContext, type InvocationResult, type Message, textOf } from 'hookbus';
import type { AgentOptions, InvokeOptions, Prompt, StreamEvent, Tool } from 'hookbus/agent';
import { cancelledBy, hookbusPlugin, type Question } from 'hookbus/strands';
import {
  fromStrandsMessage,
  fromStrandsResult,
  fromStrandsToolUse,
  toStrandsMessage,
  toStrandsResult,
} from '../../../libs/adapters/src/strands/content.js';
import { fromStrandsStopReason, fromStrandsUsage } from '../../../libs/adapters/src/strands/model-terms.js';
import { zodDefinitions } from '../../../libs/testing/src/conformance/tools.js';
import { StrandsModel } from './strands-model.js';

/** A real Strands agent with the plugin, made from our options. */
export function newStrandsAgent(options: AgentOptions, config?: strands.AgentConfig): strands.Agent {
  const { name, systemPrompt, hooks = [], bus, sessionId, maxAttempts, maxFollowUps } = options;
  return new strands.Agent({
    name,
    systemPrompt,
    model: new StrandsModel(options.model),
    tools: options.tools?.map(toStrandsTool),
    messages: options.messages?.map((message) => toStrandsMessage(message)),
    ...(options.conversationManager === false && { conversationManager: new strands.NullConversationManager() }),
    ...(options.retryStrategy === false && { retryStrategy: null }),
    printer: false,
    ...config,
    plugins: [hookbusPlugin({ hooks, bus, sessionId, maxAttempts, maxFollowUps }), ...(config?.plugins ?? [])],
  });
}

function toStrandsTool(tool: Tool): strands.Tool {
  const definition = zodDefinitions.get(tool);
  if (definition) {
    const { name, description, inputSchema } = definition;
    return strands.tool({
      name,
      description,
      inputSchema,
      callback: (input) => definition.run(input, {} as never) as string,
    });
  }
  return {
    ...tool.spec,
    toolSpec: tool.spec,
    // oxlint-disable-next-line require-yield
    async *stream({ toolUse: { toolUseId, input }, cancelSignal: signal }) {
      const context = {} as InvocationContext;
      const content = await tool.run(input as Record<string, unknown>, { toolUseId, context, signal });
      return toStrandsResult({ toolUseId, content });
    },
  };
}

/** Puts a Strands agent's calls, events and results in the words of our own `Agent`. It decides nothing. */
export class StrandsSubject {
  constructor(private readonly agent: strands.Agent) {}

  get messages(): Message[] {
    return this.agent.messages.map(fromStrandsMessage);
  }

  invoke(prompt: Prompt, options: InvokeOptions = {}): Promise<InvocationResult> {
    return this.#invoke(toArgs(prompt), options);
  }

  resume(answers: Readonly<Record<string, unknown>>, options: InvokeOptions = {}): Promise<InvocationResult> {
    const responses = Object.entries(answers).map(
      ([interruptId, response]) => new strands.InterruptResponseContent({ interruptId, response: response as never }),
    );
    return this.#invoke(responses, options);
  }

  async *stream(prompt: Prompt): AsyncGenerator<StreamEvent, InvocationResult> {
    let shown = false;
    for await (const event of this.agent.stream(toArgs(prompt))) {
      if (event.type === 'modelStreamUpdateEvent') {
        const update = event.event;
        if (update.type === 'modelMessageStartEvent' && shown) {
          shown = false;
          yield { type: 'reset' };
        }
        if (update.type === 'modelContentBlockDeltaEvent' && update.delta.type === 'textDelta' && update.delta.text) {
          shown = true;
          yield { type: 'text', text: update.delta.text };
        }
      } else if (event.type === 'beforeToolCallEvent') {
        shown = false;
        yield { type: 'toolUse', toolUse: fromStrandsToolUse(event.toolUse) };
      } else if (event.type === 'toolResultEvent') {
        yield {
          type: 'toolResult',
          toolResult: fromStrandsResult(event.result),
          cancelledBy: cancelledBy(event.result),
        };
      } else if (event.type === 'agentResultEvent') {
        const result = toResult(event.result);
        yield { type: 'result', result };
        return result;
      }
    }
    throw new Error('The Strands stream ended without a result.');
  }

  async #invoke(args: strands.InvokeArgs, { signal, ...hookbus }: InvokeOptions): Promise<InvocationResult> {
    const result = await this.agent
      .invoke(args, { cancelSignal: signal, invocationState: { hookbus } })
      .catch((error: unknown) => Promise.reject(error instanceof strands.ModelError ? (error.cause ?? error) : error));
    // Strands resolves after an abort, where our agent rejects.
    if (result.stopReason === 'cancelled') signal?.throwIfAborted();
    return toResult(result);
  }
}

function toArgs(prompt: Prompt): strands.InvokeArgs {
  return typeof prompt === 'string' ? prompt : toStrandsMessage({ role: 'user', content: [...prompt] }).content;
}

function toResult({ lastMessage, stopReason, interrupts = [], metrics }: strands.AgentResult): InvocationResult {
  const message = fromStrandsMessage(lastMessage);
  const usage = metrics?.latestAgentInvocation?.usage;
  return {
    text: textOf(message),
    message,
    stopReason: fromStrandsStopReason(stopReason),
    cancelledBy: cancelledBy(lastMessage),
    interrupts: interrupts.map(({ id, reason }) => ({ ...(reason as Question), id, fingerprint: '' })),
    usage: usage ? fromStrandsUsage(usage) : { inputTokens: 0, outputTokens: 0 },
  };
}
