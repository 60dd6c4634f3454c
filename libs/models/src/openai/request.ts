import type { ContentBlock, Message, ToolResult, ToolSpec, ToolUse } from 'hookbus';
import type {
  ChatCompletionContentPart,
  ChatCompletionFunctionTool,
  ChatCompletionMessageFunctionToolCall,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions';
import { alternate } from '../history/alternate.js';
import { toBase64, toJsonText } from '../history/json-text.js';
import { withLegalCalls } from '../history/legal-calls.js';
import { resultContent } from '../history/result-content.js';
import { ModelError, type ModelRequest } from '../model.js';

const MAX_ID_LENGTH = 40;
const PARAGRAPH_BREAK = '\n\n';

interface ChatInput {
  messages: ChatCompletionMessageParam[];
  tools?: ChatCompletionFunctionTool[];
}

/** The request as chat completions take it. Throws a `ModelError` for content that they have no place for. */
export function toChatInput({ messages, toolSpecs, systemPrompt }: ModelRequest): ChatInput {
  const history = withLegalCalls(alternate(messages.map(withoutCachePoints)), MAX_ID_LENGTH);
  const chat = history.flatMap(({ role, content }) => (role === 'user' ? fromUser(content) : fromAssistant(content)));
  return {
    messages: systemPrompt?.trim() ? [{ role: 'system', content: systemPrompt }, ...chat] : chat,
    ...(toolSpecs.length > 0 && { tools: toolSpecs.map(toTool) }),
  };
}

/** A cache point holds no content, and these servers cache without one. */
function withoutCachePoints({ role, content }: Message): Message {
  return { role, content: content.filter((block) => !block.cachePoint) };
}

function fromUser(content: readonly ContentBlock[]): ChatCompletionMessageParam[] {
  const results = content.flatMap(({ toolResult }) => (toolResult ? fromResult(toolResult) : []));
  const rest = content.filter((block) => !block.toolResult);
  if (rest.length === 0) return results;
  // Not every server takes a list of parts, so plain text goes as a string.
  const isText = rest.every((block) => block.text);
  const said = isText ? rest.map((block) => block.text).join(PARAGRAPH_BREAK) : rest.map(toPart);
  return [...results, { role: 'user', content: said }];
}

function toPart(block: ContentBlock): ChatCompletionContentPart {
  const { text, image, document } = block;
  if (text) return { type: 'text', text };
  if (image?.source.bytes) {
    return { type: 'image_url', image_url: { url: dataUrl(`image/${image.format}`, image.source.bytes) } };
  }
  if (document?.format === 'pdf' && document.source.bytes) {
    return {
      type: 'file',
      file: { filename: document.name, file_data: dataUrl('application/pdf', document.source.bytes) },
    };
  }
  throw cannotSend(block, 'a user message', 'text, and images and PDFs as bytes');
}

function fromResult(result: ToolResult): ChatCompletionMessageParam {
  const texts = resultContent(result, { sendsStatus: false }).map((block) => {
    if (block.json !== undefined) return toJsonText(block.json);
    if (block.text) return block.text;
    throw cannotSend(block, 'a tool result', 'text and JSON');
  });
  return { role: 'tool', tool_call_id: result.toolUseId, content: texts.join(PARAGRAPH_BREAK) };
}

function fromAssistant(content: readonly ContentBlock[]): ChatCompletionMessageParam {
  const other = content.find((block) => !block.text && !block.toolUse);
  if (other) throw cannotSend(other, 'an assistant message', 'text and tool calls');
  const calls = content.flatMap(({ toolUse }) => (toolUse ? toCall(toolUse) : []));
  const text = content.flatMap((block) => block.text ?? []).join(PARAGRAPH_BREAK);
  return { role: 'assistant', content: text, ...(calls.length > 0 && { tool_calls: calls }) };
}

function toCall({ toolUseId, name, input }: ToolUse): ChatCompletionMessageFunctionToolCall {
  return { id: toolUseId, type: 'function', function: { name, arguments: toJsonText(input) } };
}

function toTool({ name, description, inputSchema }: ToolSpec): ChatCompletionFunctionTool {
  return { type: 'function', function: { name, description, parameters: { type: 'object', ...inputSchema } } };
}

function dataUrl(mediaType: string, bytes: Uint8Array): string {
  return `data:${mediaType};base64,${toBase64(bytes)}`;
}

function cannotSend(block: object, place: string, allowed: string): ModelError {
  return new ModelError(
    'rejected',
    `OpenAICompatibleModel cannot send the ${Object.keys(block).join()} block in ${place}, which takes only ${allowed}. ` +
      'Convert or remove it in a BeforeModelCall hook.',
  );
}
