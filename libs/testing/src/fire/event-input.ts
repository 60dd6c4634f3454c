import {
  type EventType,
  type InvocationResult,
  type Message,
  SetupError,
  type ToolResult,
  type ToolUse,
} from 'hookbus';
import type { SharedState } from 'hookbus/internal/chain';
import { checkToolPairs, type FieldsOf } from 'hookbus/internal/events';
import { anyObject, type Fields, InvalidValue, validatedCopy } from 'hookbus/internal/values';
import { z } from 'zod';
import { withDefaults } from './defaults.js';
import { isOption } from './options.js';

/** No event starts with these. If a test could set one, it could pass without a hook doing anything. */
const HOOKS_ONLY = ['cancel', 'retry', 'endTurn', 'selectedTool', 'hold'] as const;

type HooksOnly<T extends EventType> =
  (typeof HOOKS_ONLY)[number] | (T['name'] extends 'BeforeToolCall' ? 'result' : never);

interface Shorthands<T extends EventType> {
  toolUse: Partial<ToolUse>;
  message: T['name'] extends 'MessageAdded' ? string | Message : Message;
  messages: string | Message[];
  stopResponse: string | { message: Message; stopReason?: string };
  result: string | Partial<T['name'] extends 'AfterInvocation' ? InvocationResult : ToolResult>;
}

/** Any of an event's fields. A string stands for a message, a reply or a result that holds only that text. */
export type EventInput<T extends EventType> = {
  [Field in Exclude<keyof FieldsOf<T>, HooksOnly<T>>]?: Field extends keyof Shorthands<T>
    ? Shorthands<T>[Field]
    : FieldsOf<T>[Field];
} & Partial<SharedState>;

/** The whole event, which is one that an agent could have fired. Throws a `SetupError`. */
export function completeEvent(type: EventType, input: unknown): Fields {
  try {
    const given = validatedCopy(anyObject, input);
    checkFieldNames(type, given);
    // The defaults repeat what was given, in `history` above all, so a fault is looked for there last.
    const { history, ...rest } = { ...type.reads, ...type.writes };
    const fields = validatedCopy(z.strictObject({ ...rest, history: history as z.ZodType }), withDefaults(type, given));
    for (const list of [given.history, given.messages]) if (Array.isArray(list)) checkToolPairs(list);
    return fields;
  } catch (error) {
    throw error instanceof InvalidValue ? new SetupError(`Can't fire this ${type.name}: ${error.message}.`) : error;
  }
}

function checkFieldNames({ name, reads, writes }: EventType, given: Fields): void {
  const hooksOnly: string[] = [...HOOKS_ONLY, ...(name === 'BeforeToolCall' ? ['result'] : [])];
  const fields = Object.keys({ ...writes, ...reads });
  const accepted = fields.filter((field) => !hooksOnly.includes(field));
  const stray = Object.keys(given).find((field) => !accepted.includes(field));
  if (stray === undefined) return;
  if (isOption(stray) && !fields.includes(stray)) {
    throw new InvalidValue(`"${stray}" is an option, not a field. Pass it in the next argument, after the input or {}`);
  }
  const problem = fields.includes(stray) ? `only a hook sets ${stray}` : `it has no field "${stray}"`;
  throw new InvalidValue(`${problem}. Give any of ${accepted.join(', ')}`);
}
