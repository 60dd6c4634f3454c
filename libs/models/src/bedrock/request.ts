import type { ConverseStreamCommandInput } from '@aws-sdk/client-bedrock-runtime';
import type { Message, ToolSpec } from 'hookbus';
import { alternate, withoutLoneReasoning } from '../history/alternate.js';
import { withLegalCalls } from '../history/legal-calls.js';
import { wellFormed } from '../history/well-formed.js';
import type { ModelRequest } from '../model.js';
import { type CacheOption, cachePointFor, MAX_CACHE_POINTS, withCachePoints } from './cache-points.js';
import { withLegalContent, withReadableReasoning, withToolsApart } from './content.js';
import { withLegalDocuments } from './documents.js';
import { type Family, familyOf } from './family.js';

const MAX_ID_LENGTH = 64;

/** History with tool blocks needs a tool on offer. Naming the ones in the history would offer what a hook hid. */
const STAND_IN_TOOL: ToolSpec = {
  name: 'no_tools_available',
  description: 'No tools are available now. Do not call this; answer in text.',
  inputSchema: { type: 'object', properties: {} },
};

/** The request in a form that Bedrock accepts. The conversation itself is left as it is. */
export function toConverseInput(
  modelId: string,
  request: ModelRequest,
  cache?: CacheOption,
): ConverseStreamCommandInput {
  const family = familyOf(modelId);
  const point = family.caches === 'nothing' ? undefined : cachePointFor(cache);
  const cached = (list: readonly object[]) => (point ? [...list, point] : list);
  // Our own points stand after the tools, the system prompt and the last message.
  const pointsLeft = family.caches === 'nothing' ? 0 : MAX_CACHE_POINTS - (point ? 3 : 0);

  const turns = withCachePoints(toTurns(request.messages, family, pointsLeft), pointsLeft);
  const last = turns.at(-1) as Message;
  if (point && !last.content.at(-1)?.cachePoint) last.content.push(point);
  const tools = toolsToOffer(request.toolSpecs, turns).map(toTool);
  // Our blocks are Bedrock's, typed as objects with optional keys rather than as unions.
  return {
    modelId,
    messages: turns,
    ...(request.systemPrompt?.trim() && { system: cached([{ text: wellFormed(request.systemPrompt) }]) }),
    ...(tools.length > 0 && { toolConfig: { tools: family.caches === 'prompt' ? tools : cached(tools) } }),
  } as ConverseStreamCommandInput;
}

function toTurns(messages: readonly Message[], family: Family, cachePoints: number): Message[] {
  const readable = messages.map((message) => withoutLoneReasoning(withReadableReasoning(message, family)));
  const turns = alternate(withCachePoints(readable, cachePoints)).map((turn) => withLegalContent(turn, family));
  return withLegalDocuments(withLegalCalls(family.takesTextBesideTools ? turns : withToolsApart(turns), MAX_ID_LENGTH));
}

function toolsToOffer(toolSpecs: readonly ToolSpec[], history: readonly Message[]): readonly ToolSpec[] {
  if (toolSpecs.length > 0) return toolSpecs;
  return history.some(({ content }) => content.some((block) => block.toolUse)) ? [STAND_IN_TOOL] : [];
}

function toTool({ name, description, inputSchema }: ToolSpec) {
  const json = { type: 'object', ...inputSchema };
  return { toolSpec: { name, description: description.trim() ? description : undefined, inputSchema: { json } } };
}
