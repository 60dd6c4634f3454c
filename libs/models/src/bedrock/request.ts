import type { ConverseStreamCommandInput } from '@aws-sdk/client-bedrock-runtime';
import type { Message, ToolResult, ToolResultBlock, ToolSpec } from 'hookbus';
import { isPlainObject } from 'hookbus/internal/values';
import { alternate } from '../history/alternate.js';
import { toJsonText } from '../history/json-text.js';
import { withLegalCalls } from '../history/legal-calls.js';
import { resultContent } from '../history/result-content.js';
import type { ModelRequest } from '../model.js';
import { withLegalDocuments } from './documents.js';

const MAX_ID_LENGTH = 64;

/** A result's `status` is documented only for these. */
const TAKES_STATUS = /anthropic\.claude|amazon\.nova/;

/** History with tool blocks needs a tool on offer. Naming the ones in the history would offer what a hook hid. */
const STAND_IN_TOOL: ToolSpec = {
  name: 'no_tools_available',
  description: 'No tools are available now. Do not call this; answer in text.',
  inputSchema: { type: 'object', properties: {} },
};

/** The request in a form that Bedrock accepts. The conversation itself is left as it is. */
export function toConverseInput(modelId: string, request: ModelRequest): ConverseStreamCommandInput {
  const sendsStatus = TAKES_STATUS.test(modelId);
  const history = withLegalDocuments(withLegalCalls(alternate(request.messages), MAX_ID_LENGTH));
  const messages = history.map(({ role, content }) => ({
    role,
    content: content.map((block) =>
      block.toolResult ? { toolResult: toResult(block.toolResult, sendsStatus) } : block,
    ),
  }));
  const tools = toolsToOffer(request.toolSpecs, history);
  // Our blocks are Bedrock's, typed as objects with optional keys rather than as unions.
  return {
    modelId,
    messages,
    ...(request.systemPrompt?.trim() && { system: [{ text: request.systemPrompt }] }),
    ...(tools.length > 0 && { toolConfig: { tools: tools.map(toTool) } }),
  } as ConverseStreamCommandInput;
}

function toResult(result: ToolResult, sendsStatus: boolean): ToolResult {
  const content = resultContent({ ...result, content: result.content.map(objectOrText) }, { sendsStatus });
  return { toolUseId: result.toolUseId, content, status: sendsStatus ? result.status : undefined };
}

function objectOrText(block: ToolResultBlock): ToolResultBlock {
  return block.json === undefined || isPlainObject(block.json) ? block : { text: toJsonText(block.json) };
}

function toolsToOffer(toolSpecs: readonly ToolSpec[], history: readonly Message[]): readonly ToolSpec[] {
  if (toolSpecs.length > 0) return toolSpecs;
  return history.some(({ content }) => content.some((block) => block.toolUse)) ? [STAND_IN_TOOL] : [];
}

function toTool({ name, description, inputSchema }: ToolSpec) {
  const json = { type: 'object', ...inputSchema };
  return { toolSpec: { name, description: description.trim() ? description : undefined, inputSchema: { json } } };
}
