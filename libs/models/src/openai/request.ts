import type { ContentBlock, Message, ToolResult, ToolSpec } from 'hookbus';
import type {
  ChatCompletionContentPart,
  ChatCompletionFunctionTool,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions';
import { alternate, withoutLoneReasoning } from '../history/alternate.js';
import { asText, type Block, imageFormatOf } from '../history/attachments.js';
import { toBase64 } from '../history/json-text.js';
import { withLegalCalls, withNumberedCalls } from '../history/legal-calls.js';
import { resultContent } from '../history/result-content.js';
import { wellFormed } from '../history/well-formed.js';
import type { ModelRequest } from '../model.js';
import { PARAGRAPH_BREAK, toAssistantMessage } from './assistant-message.js';
import { dialectOf } from './dialect.js';

const MAX_ID_LENGTH = 40;

interface ChatInput {
  messages: ChatCompletionMessageParam[];
  tools?: ChatCompletionFunctionTool[];
}

/** The request as chat completions take it. What they have no place for becomes text, or a note. */
export function toChatInput(modelId: string, { messages, toolSpecs, systemPrompt }: ModelRequest): ChatInput {
  const dialect = dialectOf(modelId);
  const turns = alternate(messages.map(withoutCachePoints).map(withoutLoneReasoning));
  const history = dialect.numbersCalls ? withNumberedCalls(turns) : withLegalCalls(turns, MAX_ID_LENGTH);
  const chat = history.flatMap(({ role, content }) =>
    role === 'user' ? fromUser(content) : toAssistantMessage(content, modelId, dialect),
  );
  return {
    messages: systemPrompt?.trim() ? [{ role: 'system', content: wellFormed(systemPrompt) }, ...chat] : chat,
    ...(toolSpecs.length > 0 && { tools: toolSpecs.map(toTool) }),
  };
}

/** A cache point holds no content, and these servers cache without one. */
function withoutCachePoints({ role, content }: Message): Message {
  return { role, content: content.filter((block) => !block.cachePoint) };
}

function fromUser(content: readonly ContentBlock[]): ChatCompletionMessageParam[] {
  const results = content.flatMap(({ toolResult }) => (toolResult ? fromResult(toolResult) : []));
  const messages = results.map(({ message }) => message);
  const parts = [
    ...results.flatMap(({ files }) => files),
    ...content.filter((block) => !block.toolResult).map((block) => toFilePart(block) ?? toTextPart(block)),
  ];
  if (parts.length === 0) return messages;
  // Not every server takes a list of parts, so plain text goes as a string.
  const isText = parts.every((part) => part.type === 'text');
  return [...messages, { role: 'user', content: isText ? parts.map(({ text }) => text).join(PARAGRAPH_BREAK) : parts }];
}

/** A tool's message holds only text, so its images and PDFs follow in the user's. */
function fromResult(result: ToolResult): { message: ChatCompletionMessageParam; files: ChatCompletionContentPart[] } {
  const files: ChatCompletionContentPart[] = [];
  const texts = resultContent(result, { sendsStatus: false }).map((block) => {
    const file = toFilePart(block);
    if (!file) return toTextPart(block).text;
    files.push({ type: 'text', text: `[From the result of tool call ${result.toolUseId}, not from the user:]` }, file);
    return `[The ${Object.keys(block).join()} follows in the next message.]`;
  });
  return { message: { role: 'tool', tool_call_id: result.toolUseId, content: texts.join(PARAGRAPH_BREAK) }, files };
}

function toTextPart(block: Block) {
  return { type: 'text' as const, text: wellFormed(asText(block).text) };
}

function toFilePart({ image, document }: Block): ChatCompletionContentPart | undefined {
  const format = image && imageFormatOf(image);
  if (format && image.source.bytes) {
    return { type: 'image_url', image_url: { url: dataUrl(`image/${format}`, image.source.bytes) } };
  }
  if (document?.format !== 'pdf' || !document.source.bytes?.length) return undefined;
  const file = { filename: wellFormed(document.name), file_data: dataUrl('application/pdf', document.source.bytes) };
  return { type: 'file', file };
}

function toTool({ name, description, inputSchema }: ToolSpec): ChatCompletionFunctionTool {
  return { type: 'function', function: { name, description, parameters: { type: 'object', ...inputSchema } } };
}

function dataUrl(mediaType: string, bytes: Uint8Array): string {
  return `data:${mediaType};base64,${toBase64(bytes)}`;
}
