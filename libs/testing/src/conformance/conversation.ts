import type { ContentBlock, Message, ToolResult } from 'hookbus';
import type { StreamEvent } from 'hookbus/agent';
import type { ScriptedReply } from 'hookbus/models';

/** Short ways to write and to read a conversation. */

export const user = (text: string): Message => ({ role: 'user', content: [{ text }] });
export const assistant = (text: string): Message => ({ role: 'assistant', content: [{ text }] });

/** A turn in which the model calls one tool, once for each input. */
export function calls(name: string, ...inputs: Record<string, unknown>[]): ScriptedReply {
  return { toolUses: (inputs.length > 0 ? inputs : [{}]).map((input) => ({ name, input })) };
}

export const ONE_CALL = [calls('echo', { n: 1 }), 'done'];
export const TWO_CALLS = [calls('echo', { n: 1 }, { n: 2 }), 'done'];

export function textResult({ toolUseId }: { toolUseId: string }, text: string): ToolResult {
  return { toolUseId, status: 'success', content: [{ text }] };
}

/** A line for each message, such as `assistant: echo({"n":1})`. */
export function transcript(messages: readonly Message[]): string[] {
  return messages.map(({ role, content }) => `${role}: ${content.map(describeBlock).join(' + ')}`);
}

/** A line for each tool result, such as `error: Not allowed`. */
export function results(messages: readonly Message[]): string[] {
  return messages.flatMap(({ content }) => content.filter((block) => block.toolResult).map(describeBlock));
}

function describeBlock({ text, toolUse, toolResult }: ContentBlock): string {
  if (toolUse) return `${toolUse.name}(${JSON.stringify(toolUse.input)})`;
  if (!toolResult) return text ?? '<other>';
  return `${toolResult.status}: ${toolResult.content.map((block) => block.text ?? JSON.stringify(block.json)).join('')}`;
}

/** Reads a stream to its end: the text as it came, `<type>` for the rest, and `<threw>` for a rejection. */
export async function read(stream: AsyncIterable<StreamEvent>): Promise<string[]> {
  const pieces: string[] = [];
  try {
    for await (const event of stream) pieces.push(event.type === 'text' ? event.text : `<${event.type}>`);
  } catch {
    pieces.push('<threw>');
  }
  return pieces;
}
