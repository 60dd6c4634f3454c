import type { ModelMessage } from 'ai';
import type { ContentBlock, Message } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { isPlainObject } from 'hookbus/internal/values';
import { fileFor, fromSdkFile, toSdkFile, unusable } from './media.js';
import type { PromptMessage, ProviderOptions } from './sdk-types.js';
import { fromToolOutput, toToolOutput } from './tool-output.js';

export type Part = Exclude<ModelMessage['content'], string>[number];
/** What a block becomes. */
export type SentPart = Exclude<PromptMessage['content'], string>[number];

/** Marks a signature that holds a provider's options, so that a stored conversation keeps them. */
const SIGNATURE_PREFIX = 'ai-sdk:';

/**
 * Converts between the SDK's messages and the Converse shapes that hooks see. Those have no place for a part's
 * `providerOptions`, so they are remembered here, and come back only to a block that no hook has changed. An option may
 * name a copy that the provider keeps, which would undo the change.
 */
export class Content {
  readonly #options = new Map<string, ProviderOptions>();

  /** Leaves out system messages, and approvals, which no model is sent. */
  fromMessages(messages: readonly ModelMessage[], { mayBeForged = false } = {}): Message[] {
    const converted: Message[] = [];
    for (const { role, content, providerOptions } of messages) {
      if (role === 'system') continue;
      const parts: Part[] = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
      const blocks = parts.flatMap((part) =>
        this.fromPart(part, part === parts.at(-1) ? providerOptions : undefined, mayBeForged),
      );
      const last = converted.at(-1);
      // All the results of a reply belong in one message.
      if (role === 'tool' && last?.content.at(-1)?.toolResult) last.content.push(...blocks);
      else if (blocks.length > 0) converted.push({ role: role === 'tool' ? 'user' : role, content: blocks });
    }
    return converted;
  }

  fromPart(part: Part, ofMessage?: ProviderOptions, mayBeForged = false): ContentBlock[] {
    if (part.type === 'tool-approval-request' || part.type === 'tool-approval-response') return [];
    const block = toBlock(part);
    const options = part.providerOptions ?? ofMessage;
    const thought = block.reasoningContent?.reasoningText;
    // Guards don't read signed reasoning, and only some providers check a signature. So text that a caller has sent stays
    // unsigned, also when it comes back from `prepareStep`.
    const unproven = thought?.text && (mayBeForged || this.#options.has(keyOf(block)));
    if (thought && part.providerOptions && !unproven) {
      thought.signature = SIGNATURE_PREFIX + JSON.stringify(part.providerOptions);
    }
    if (options) this.#options.set(keyOf(block), options);
    return [block];
  }

  /** With the default version, these are also valid as the SDK's `messages`. */
  toMessages(messages: readonly Message[], version = 'v3'): (PromptMessage & ModelMessage)[] {
    const toolNames = new Map<string, string>();
    const options = this.#optionsOf(messages.flatMap(({ content }) => content));
    return messages.flatMap(({ role, content }) => {
      for (const { toolUse } of content) if (toolUse) toolNames.set(toolUse.toolUseId, toolUse.name);
      const parts = content.flatMap((block) => toParts(block, version, options.get(block), toolNames));
      const results = { role: 'tool', content: parts.filter(({ type }) => type === 'tool-result') };
      const rest = { role, content: parts.filter(({ type }) => type !== 'tool-result') };
      return [results, rest].filter((message) => message.content.length > 0) as never[];
    });
  }

  toPart(block: ContentBlock, version: string): SentPart[] {
    return toParts(block, version, this.#optionsOf([block]).get(block));
  }

  /** Of blocks that read the same only the last has options, as providers refuse an item id that comes twice. */
  #optionsOf(blocks: readonly ContentBlock[]): Map<ContentBlock, ProviderOptions | undefined> {
    if (this.#options.size === 0) return new Map();
    const lastByKey = new Map(blocks.map((block) => [keyOf(block), block]));
    return new Map([...lastByKey].map(([key, block]) => [block, this.#options.get(key)]));
  }
}

function toParts(
  block: ContentBlock,
  version: string,
  providerOptions: ProviderOptions | undefined,
  toolNames?: ReadonlyMap<string, string>,
): SentPart[] {
  // A cache point is a hint to Bedrock, and holds nothing for the model to read.
  if (block.cachePoint) return [];
  return [{ ...toPart(block, version, toolNames), ...(providerOptions && { providerOptions }) }];
}

function toBlock(part: Part): ContentBlock {
  if ('providerExecuted' in part && part.providerExecuted) throw unusable('a tool call that the provider runs');
  switch (part.type) {
    case 'text':
      return { text: part.text };
    case 'reasoning':
      return { reasoningContent: { reasoningText: { text: part.text } } };
    case 'image':
      return fromSdkFile(part.image, part.mediaType ?? 'image/*');
    case 'file':
      return fromSdkFile(part.data, part.mediaType, part.filename);
    case 'tool-call': {
      const input = isPlainObject(part.input) ? part.input : {};
      return { toolUse: { toolUseId: part.toolCallId, name: part.toolName, input } };
    }
    case 'tool-result':
      return { toolResult: { toolUseId: part.toolCallId, ...fromToolOutput(part.output) } };
    default:
      throw unusable(`a part of the type "${part.type}"`);
  }
}

function toPart(block: ContentBlock, version: string, toolNames?: ReadonlyMap<string, string>): SentPart {
  const { text, toolUse, toolResult, reasoningContent } = block;
  if (text !== undefined) return { type: 'text', text };
  if (toolUse) {
    return { type: 'tool-call', toolCallId: toolUse.toolUseId, toolName: toolUse.name, input: toolUse.input };
  }
  if (toolResult) {
    const { toolUseId: toolCallId } = toolResult;
    const output = toToolOutput(toolResult, version) as never;
    return { type: 'tool-result', toolCallId, toolName: toolNames?.get(toolCallId) ?? '', output };
  }
  if (reasoningContent) {
    const { text: thought = '', signature } = reasoningContent.reasoningText ?? {};
    const options = signature?.startsWith(SIGNATURE_PREFIX) && JSON.parse(signature.slice(SIGNATURE_PREFIX.length));
    return { type: 'reasoning', text: thought, ...(options && { providerOptions: options }) };
  }
  return { type: 'file', ...fileFor(version, toSdkFile(block)) };
}

/** Bytes count by their length, so that a large file is never turned into text. */
function keyOf(block: ContentBlock): string {
  return JSON.stringify(block, (_key, value) => (value instanceof Uint8Array ? value.length : value));
}

/** Why the SDK can't take a message that a hook has written, if it can't. */
export function whyUnsupported(message: Message): string | undefined {
  try {
    new Content().toMessages([message]);
    return undefined;
  } catch (error) {
    return toErrorInfo(error).message;
  }
}
