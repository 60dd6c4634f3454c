import { isUtf8 } from 'node:buffer';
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

type Block = ContentBlock & ToolResultBlock;
type Document = NonNullable<ContentBlock['document']>;

const TEXT_FORMATS = ['txt', 'md', 'csv', 'html', 'json', 'xml'];
const BINARY_FORMATS = ['pdf', 'doc', 'docx', 'xls', 'xlsx'];

/**
 * What there is to read in these blocks. It leaves out signed reasoning, whose signature covers its text, tool calls and
 * their ids, and binary media.
 */
export function passagesOf(blocks: readonly Block[]): (TextPassage | JsonPassage)[] {
  return blocks.flatMap((block) => {
    if ('json' in block) return [block as JsonPassage];
    if (block.toolResult) return passagesOf(block.toolResult.content);
    if (block.document) return documentPassages(block.document);
    const reasoning = block.reasoningContent?.reasoningText;
    if (reasoning) return reasoning.signature ? [] : [reasoning];
    if (block.text !== undefined) return [block as TextPassage];
    return nestedPassages(block.guardContent ?? block.citationsContent ?? block.searchResult);
  });
}

/** A tool call's input, as a passage. */
export function inputPassage(toolUse: { input: unknown }): JsonPassage {
  return {
    get json() {
      return toolUse.input;
    },
    set json(input) {
      toolUse.input = input;
    },
  };
}

function documentPassages(document: Document): TextPassage[] {
  const { format = '', source } = document;
  if (!source.bytes) return nestedPassages(source);
  // A format that we don't know is text if it reads as text.
  if (!TEXT_FORMATS.includes(format) && (BINARY_FORMATS.includes(format) || !isText(source.bytes))) return [];
  return [
    {
      get text() {
        const problem = whyUnreadable(document);
        if (problem) throw new Error(problem);
        return new TextDecoder().decode(source.bytes);
      },
      set text(text) {
        source.bytes = new TextEncoder().encode(text);
      },
    },
  ];
}

/** Takes out each text document that can't be read, and puts the reason in its place. Returns the first reason. */
export function removeUnreadable(blocks: Block[]): string | undefined {
  let first: string | undefined;
  for (const [index, { document, toolResult }] of blocks.entries()) {
    const problem = document && whyUnreadable(document);
    if (problem) blocks[index] = { text: problem };
    const inner = toolResult && removeUnreadable(toolResult.content);
    first ??= problem ?? inner;
  }
  return first;
}

/** It doesn't name the document, as a file's name may itself be personal data. */
function whyUnreadable({ format = '', source }: Document): string | undefined {
  if (!source.bytes || !TEXT_FORMATS.includes(format) || isText(source.bytes)) return undefined;
  return `A ${format} document was refused: it is not UTF-8, so it can't be checked. Save it as UTF-8 and send it again.`;
}

/** UTF-16 without a byte order mark is often valid UTF-8, but for its zero bytes. */
function isText(bytes: Uint8Array): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

/** Converse keeps the prose of its other blocks under `text`, at various depths. */
function nestedPassages(value: unknown): TextPassage[] {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return [];
  if ('text' in value && typeof value.text === 'string') return [value as TextPassage];
  return Object.values(value).flatMap(nestedPassages);
}
