import type { ContentBlock } from 'hookbus';
import type { ModelInput, ModelReply, ModelStep } from 'hookbus/host';
import { isPlainObject } from 'hookbus/internal/values';
import type { Content, Part } from './content.js';
import { fromFinishReason, fromSdkUsage } from './model-terms.js';
import type { Generated, Model, ModelOptions, ReplyPart, StreamPart } from './sdk-types.js';

/** One attempt at the real model: its request and its reply, in the SDK's form and in ours. */

/** What the SDK wants to tell the model beside the messages, as hooks see it. */
export function readRequest({ prompt, tools = [] }: ModelOptions): Omit<ModelInput, 'messages'> {
  const system = prompt.filter((message) => message.role === 'system');
  return {
    systemPrompt: system.map(({ content }) => content).join('\n') || undefined,
    toolSpecs: tools
      .filter((tool) => tool.type === 'function')
      .map(({ name, description = '', inputSchema }) => ({ name, description, inputSchema: { ...inputSchema } })),
  };
}

/** The request as the hooks left it. What they did not change keeps the SDK's own form, with its provider options. */
export function writeRequest(options: ModelOptions, input: ModelInput, content: Content, model: Model): ModelOptions {
  const { messages, toolSpecs, systemPrompt } = input;
  const rewritten = systemPrompt ? [{ role: 'system' as const, content: systemPrompt }] : [];
  const unchanged = systemPrompt === readRequest(options).systemPrompt;
  const system = unchanged ? options.prompt.filter(({ role }) => role === 'system') : rewritten;
  const tools = toolSpecs.map((spec) => ({
    ...options.tools?.find(({ name }) => name === spec.name),
    ...spec,
    type: 'function' as const,
  }));
  const { toolChoice } = options;
  const canChoose = tools.some(({ name }) => toolChoice?.type !== 'tool' || toolChoice.toolName === name);
  return {
    ...options,
    prompt: [...system, ...content.toMessages(messages, model.specificationVersion)],
    tools: tools.length > 0 ? tools : undefined,
    toolChoice: canChoose ? toolChoice : undefined,
    // They hold the reply as it was before the hooks.
    includeRawChunks: false,
  };
}

/** Reads the model's stream into a reply, and feeds the step as it goes. `onReasoning` gets each block's index. */
export async function collectStream(
  model: Model,
  options: ModelOptions,
  step: ModelStep,
  onReasoning: (index: number, text: string) => void,
): Promise<Generated> {
  const { stream, ...details } = await model.doStream(options);
  const reply: Partial<Generated> & Pick<Generated, 'content'> = { ...details, content: [], warnings: [] };
  const open = new Map<string, { block: Extract<ReplyPart, { text: string }>; index: number }>();
  let thoughts = 0;

  function write(part: Extract<StreamPart, { type: `${'text' | 'reasoning'}-${string}` }>): void {
    const type = part.type.startsWith('text') ? 'text' : 'reasoning';
    const key = `${type}:${part.id}`;
    const known = open.get(key);
    const { block, index } = known ?? { block: { type, text: '' }, index: type === 'text' ? 0 : thoughts++ };
    if (!known) open.set(key, { block, index });
    if (!known) reply.content.push(block);
    const piece = 'delta' in part ? part.delta : '';
    block.text += piece;
    if (part.providerMetadata) block.providerMetadata = part.providerMetadata;
    if (type === 'text') step.text(piece);
    else {
      step.otherOutput(piece);
      onReasoning(index, piece);
    }
    if (part.type.endsWith('end')) open.delete(key);
    if (part.type === 'text-end') step.endText();
  }

  for await (const part of stream) {
    step.signal.throwIfAborted();
    if (/^(text|reasoning)-(start|delta|end)$/.test(part.type)) write(part as never);
    else if (part.type === 'error') throw part.error;
    else if (part.type === 'tool-input-delta') step.otherOutput(part.delta);
    else if (part.type === 'stream-start') reply.warnings = part.warnings;
    else if (part.type === 'response-metadata') reply.response = { ...reply.response, ...part };
    else if (part.type === 'finish') Object.assign(reply, part);
    else if (!/^(raw|ping|tool-input-.*)$/.test(part.type)) reply.content.push(part as ReplyPart);
  }
  if (!reply.finishReason) throw new Error("The model's stream ended before its reply was complete.");
  return reply as Generated;
}

/** Throws for a part that hooks can't judge, such as a call that the provider has run. */
export function readReply({ content: parts, finishReason, usage }: Generated, content: Content): ModelReply {
  const unreadableInputs: Record<string, string> = {};
  const blocks = parts.flatMap((part): ContentBlock[] => {
    if (part.type === 'source' || (part.type === 'text' && part.text === '')) return [];
    const converted = { ...part, providerOptions: part.providerMetadata };
    if (part.type === 'tool-result' || part.type === 'tool-approval-request') {
      return content.fromPart({ type: 'tool-call', providerExecuted: true } as Part);
    }
    if (part.type !== 'tool-call') return content.fromPart(converted as Part);
    const input = readInput(part.input);
    if (!input) unreadableInputs[part.toolCallId] = "The tool's input must be a JSON object.";
    return content.fromPart({ ...converted, input } as Part);
  });
  return {
    message: { role: 'assistant', content: blocks },
    stopReason: fromFinishReason(finishReason),
    usage: fromSdkUsage(usage),
    unreadableInputs,
  };
}

function readInput(text: string): object | undefined {
  try {
    const input: unknown = JSON.parse(text.trim() || '{}');
    return isPlainObject(input) ? input : undefined;
  } catch {
    return undefined;
  }
}
