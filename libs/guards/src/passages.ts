import type { ContentBlock, ToolResultBlock } from 'hookbus';

/** Text somewhere in a message. Assigning to `text` edits the message. */
export interface TextPassage {
  text: string;
}

/** A tool result's `json` block. */
export interface JsonPassage {
  json?: unknown;
  text?: undefined;
}

const TEXT_FORMATS = ['txt', 'md', 'csv', 'html'];

/**
 * What there is to read in these blocks. It leaves out reasoning, whose signature covers its text, tool calls and
 * their ids, and binary media.
 */
export function passagesOf(blocks: readonly (ContentBlock & ToolResultBlock)[]): (TextPassage | JsonPassage)[] {
  return blocks.flatMap((block) => {
    if ('json' in block) return [block as JsonPassage];
    if (block.toolResult) return passagesOf(block.toolResult.content);
    if (block.document) return documentPassages(block.document);
    if (block.text !== undefined) return [block as TextPassage];
    return nestedPassages(block.guardContent ?? block.citationsContent ?? block.searchResult);
  });
}

function documentPassages({ format = '', source }: NonNullable<ContentBlock['document']>): TextPassage[] {
  if (!source.bytes || !TEXT_FORMATS.includes(format)) return nestedPassages(source);
  return [
    {
      get text() {
        return new TextDecoder().decode(source.bytes);
      },
      set text(text) {
        source.bytes = new TextEncoder().encode(text);
      },
    },
  ];
}

/** Converse keeps the prose of its other blocks under `text`, at various depths. */
function nestedPassages(value: unknown): TextPassage[] {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return [];
  if ('text' in value && typeof value.text === 'string') return [value as TextPassage];
  return Object.values(value).flatMap(nestedPassages);
}
