import type { ContentBlock } from '@modelcontextprotocol/client';
import { type ToolResultBlock, textOf } from 'hookbus';
import { hasLostDigits, onlyWraps } from 'hookbus/internal/mcp';
import { type Fields, isPlainObject } from 'hookbus/internal/values';
import { z } from 'zod';
import type { ServerTool } from '../tool-catalog.js';
import { blockSchema, linkIn, toHookBlocks, toMcpBlock } from './blocks.js';
import { type Answer, readAnswer } from './form.js';

const resultSchema = z.object({
  content: z.array(blockSchema).default([]),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().optional(),
});

const MISFIT = "This result was changed on its way, and no longer fits the tool's output schema. It is given as text.";

/** The keys under which servers' frameworks wrap a plain result. */
const WRAPPER_KEYS = ['result', 'content'];

export function readToolResult(given: Fields, tool: ServerTool): Answer {
  const result = readAnswer(resultSchema, given);
  const { content, structuredContent: structured, isError } = result;
  const blocks = toHookBlocks(content, structured);
  if (structured === undefined) return { result, blocks, isError };
  if (!onlyWraps(structured, content as ContentBlock[])) {
    const saysMore = ({ text }: ToolResultBlock, index: number) =>
      text !== undefined && blocks[index]?.text === undefined && !isPlainlyWritten(text);
    const hasUnseenParts = hasLostDigits(structured) || toHookBlocks(content).some(saysMore);
    return { result, blocks, isError, hasUnseenParts };
  }
  // Any other key is data, as in `{ "ann@example.com": "sent" }`.
  const [key = ''] = Object.keys(structured as Fields);
  const isWrapper = WRAPPER_KEYS.includes(key) || Object.hasOwn(tool.listed.outputSchema?.properties ?? {}, key);
  return { result, blocks: isWrapper ? blocks : [...blocks, { json: structured }], isError };
}

/** Hooks get JSON text that repeats the structured content only as a value, which lacks the first of two equal keys. */
function isPlainlyWritten(json: string): boolean {
  const quotes = (text: string) => text.replace(/\\./g, '').split('"').length;
  return quotes(json) === quotes(JSON.stringify(JSON.parse(json)));
}

export function toolError(blocks: readonly ToolResultBlock[]): Fields {
  return { content: blocks.map(toMcpBlock), isError: true };
}

/** Both copies of a result are made from the judged blocks, so that an edit can't leave the original in one of them. */
export function writeToolResult(blocks: ToolResultBlock[], answer: Answer | undefined, tool?: ServerTool): Fields {
  const content = blocks.map(toMcpBlock);
  const isStructured = tool?.listed.outputSchema ?? answer?.result.structuredContent;
  if (isStructured === undefined) return { content };
  const structuredContent = rewrapped(blocks, content, answer) ?? objectIn(blocks);
  // A client that finds a misfit throws, and its model never reads the result.
  if (tool?.fitsOutput(structuredContent) === false) return toolError([{ text: MISFIT }, ...blocks]);
  return { content, ...(structuredContent && { structuredContent }) };
}

/** Hooks aren't shown structured content that only wraps the rest, as in `{ result: text }`. */
function rewrapped(blocks: ToolResultBlock[], content: ContentBlock[], answer?: Answer): Fields | undefined {
  const { structuredContent: original, content: originalContent = [] } = answer?.result ?? {};
  const wasShown = answer?.blocks.at(-1)?.json === original;
  if (wasShown || !onlyWraps(original, originalContent as ContentBlock[])) return undefined;
  const [[key, value]] = Object.entries(original as Fields) as [[string, unknown]];
  return { [key]: typeof value === 'string' ? textOf({ content: blocks }) : content };
}

function objectIn(blocks: ToolResultBlock[]): Fields | undefined {
  const json = blocks.findLast((block) => isPlainObject(block.json) && !linkIn(block))?.json;
  const object = (json as Fields | undefined) ?? blocks.map(({ text }) => parsed(text)).find(isPlainObject);
  return hasLostDigits(object) ? undefined : object;
}

function parsed(text = ''): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
