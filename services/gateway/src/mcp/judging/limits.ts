import { type Message, toolUsesOf } from 'hookbus';
import type { WriteLimits } from 'hookbus/host';
import { canCarry } from '../content/blocks.js';

const NO_LOOP = "an MCP gateway doesn't run the client's model";

/** The writes that would decide something that the gateway can't. Words for a model decide nothing: see `unread-words.ts`. */
export const LIMITS: WriteLimits = {
  readOnly: {
    'BeforeInvocation.pending': 'an MCP gateway asks its client at once, and stores no pause',
    'AfterModelCall.retry': NO_LOOP,
    'AfterTools.endTurn': NO_LOOP,
  },
  checkMessage(message: Message) {
    if (toolUsesOf(message).length > 1) return 'an MCP request is one call';
    const blocks = message.content.flatMap(({ toolResult }) => toolResult?.content ?? []);
    return blocks.every(canCarry) ? undefined : 'MCP carries only text, JSON, and images and documents as bytes';
  },
};
