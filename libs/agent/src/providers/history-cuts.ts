import { createHash } from 'node:crypto';
import type { ContentBlock, Message, ToolResultBlock } from 'hookbus';
import { isPlainObject } from 'hookbus/internal/values';

/** What can be taken out of one message of a request. A cut only removes, and leaves fixed words in the gap. */
export type Cut = 'reasoning' | 'attachments' | 'broken-text' | 'tool-calls' | 'everything';

/** By a message's digest, so that they outlast trimming and storage. */
export type Cuts = Readonly<Record<string, readonly Cut[]>>;

type Block = ContentBlock & ToolResultBlock;

const PLAIN_BLOCKS = ['text', 'json', 'toolUse', 'toolResult', 'reasoningContent'];

const note = (what: string) => ({ text: `[The ${what} was left out: the model's provider refused it.]` });

const CUTS: Record<Cut, (block: Block) => Block[]> = {
  reasoning: (block) => (block.reasoningContent ? [] : [block]),
  attachments(block) {
    const [kind = ''] = Object.keys(block);
    if (block.cachePoint) return [];
    if (!block.toolResult) return [PLAIN_BLOCKS.includes(kind) ? block : note(kind)];
    return [{ toolResult: { ...block.toolResult, content: block.toolResult.content.flatMap(CUTS.attachments) } }];
  },
  'broken-text': (block) => [withWholeCharacters(block)],
  'tool-calls': (block) => [block.toolUse ? note('tool call') : block],
  everything: ({ toolResult }) => (toolResult ? [{ toolResult: { ...toolResult, content: [note('result')] } }] : []),
};

export function digestOf(message: Message): string {
  const hash = createHash('sha256');
  const json = JSON.stringify(message, (_key, value: unknown) =>
    value instanceof Uint8Array ? void hash.update(value) : value,
  );
  return hash.update(json).digest('base64url').slice(0, 16);
}

export function cutMessage({ role, content }: Message, cuts: readonly Cut[]): Message {
  const left = cuts.reduce<Block[]>((blocks, cut) => blocks.flatMap(CUTS[cut]), content);
  return { role, content: left.length === 0 && content.length > 0 ? [note('message')] : left };
}

/** The messages with their cuts. Those from `turnStart` on keep their words and calls, even if an earlier one is the same. */
export function applyCuts(messages: readonly Message[], cuts: Cuts, turnStart: number): Message[] {
  let calls = new Set<string | undefined>();
  return messages.map((message, index) => {
    const own = (cuts[digestOf(message)] ?? []).filter(
      (cut) => index < turnStart || (cut !== 'everything' && cut !== 'tool-calls'),
    );
    const { role, content } = cutMessage(message, own);
    // A result goes with its call.
    const paired = content.map((block) =>
      block.toolResult && !calls.has(block.toolResult.toolUseId) ? note('tool result') : block,
    );
    calls = new Set(content.map(({ toolUse }) => toolUse?.toolUseId));
    return { role, content: paired };
  });
}

/** Replaces each half of a surrogate pair. Ids stay, as they pair calls with results and each model makes them legal. */
function withWholeCharacters<T>(value: T, key?: string): T {
  if (typeof value === 'string' && key !== 'toolUseId') return value.replace(/\p{Surrogate}/gu, '\ufffd') as T;
  if (Array.isArray(value)) return value.map((item: unknown) => withWholeCharacters(item)) as T;
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, item]) => [withWholeCharacters(name), withWholeCharacters(item, name)]),
  ) as T;
}
