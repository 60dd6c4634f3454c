import type { ToolResultBlock } from 'hookbus';
import type { Fields } from 'hookbus/internal/values';
import type { z } from 'zod';
import { ServerError } from '../upstream.js';

/** A server's answer, without the fields that hooks aren't shown. */
export interface Answer {
  /** What hooks judge. */
  readonly blocks: ToolResultBlock[];
  /** What the client gets if the hooks leave the blocks alone. */
  readonly result: Fields;
  /** `result` says more than the blocks, so the client's answer must be made from those. */
  readonly hasUnseenParts?: boolean;
  readonly isError?: boolean | undefined;
}

/** How the answers to one kind of request are shown to hooks, and made again from what hooks have written. */
export interface Form {
  read(result: Fields): Answer;
  /** `answer` is missing if a hook has answered in the server's place. Gives nothing if the blocks can't make an answer. */
  write(blocks: ToolResultBlock[], answer: Answer | undefined, params: Fields): Fields | undefined;
}

export function readAnswer<Schema extends z.ZodType>(schema: Schema, result: Fields): z.output<Schema> {
  const parsed = schema.safeParse(result);
  if (!parsed.success) throw new ServerError('its answer was not valid MCP');
  return parsed.data;
}
