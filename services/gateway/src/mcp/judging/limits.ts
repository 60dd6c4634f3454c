import type { Message } from 'hookbus';
import type { WriteLimits } from 'hookbus/host';
import { canCarry } from '../content/blocks.js';

const NO_PROMPT = "an MCP gateway doesn't carry the client's prompt";
const NO_LOOP = "an MCP gateway doesn't run the client's model";

/** The conversation of a request is one call and its result. Nothing else that a hook writes could reach the client. */
export const LIMITS: WriteLimits = {
  readOnly: {
    'BeforeInvocation.messages': NO_PROMPT,
    'BeforeInvocation.pending': 'an MCP gateway asks its client at once, and stores no pause',
    'BeforeModelCall.systemPrompt': NO_PROMPT,
    'AfterModelCall.retry': NO_LOOP,
    'AfterTools.endTurn': NO_LOOP,
  },
  checkMessage({ content }: Message) {
    if (content.length > 1 || content.some(({ toolUse, toolResult }) => !toolUse && !toolResult))
      return 'an MCP gateway carries one call and its result, and no other message';
    const blocks = content[0]?.toolResult?.content ?? [];
    return blocks.every(canCarry) ? undefined : 'MCP carries only text, JSON, and images and documents as bytes';
  },
};
