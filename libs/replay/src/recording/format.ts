import { ALL_EVENTS, type Decision, type DeepReadonly, type EventName, type InvocationContext } from 'hookbus';
import {
  anyObject,
  assertFits,
  decodeJson,
  encodeJson,
  type Fields,
  InvalidValue,
  isPlainObject,
  MAX_STORED_VALUES,
} from 'hookbus/internal/values';
import { z } from 'zod';

/** A recording is JSON Lines. Each line states its format, so files can be joined, split and filtered by the line. */

const FORMAT = 1;

/** What replay reads of a decision. Kinds and outcomes that a later hookbus adds must not make a line unreadable. */
export interface RecordedDecision
  extends DeepReadonly<Pick<Decision, 'service' | 'name' | 'shadow' | 'reason' | 'changed' | 'durationMs'>> {
  readonly kind: string;
  readonly outcome: string;
}

export interface RecordedEvent {
  readonly type: EventName;
  readonly id: string;
  readonly stepId: string;
  readonly timestamp: number;
  readonly sequence: number;
  readonly context: InvocationContext;
  readonly contentWithheld: boolean;
  readonly decisions: readonly RecordedDecision[];
  /** As the hooks left them. */
  readonly fields: Fields;
}

const lineSchema: z.ZodType<RecordedEvent> = z.object({
  type: z.enum(ALL_EVENTS.map(({ name }) => name)),
  id: z.string(),
  stepId: z.string(),
  timestamp: z.number(),
  sequence: z.int(),
  context: z.object({ agent: z.string(), sessionId: z.string(), invocationId: z.string(), attributes: anyObject }),
  contentWithheld: z.boolean(),
  decisions: z.array(
    z.object({
      service: z.string(),
      name: z.string(),
      kind: z.string(),
      shadow: z.boolean(),
      outcome: z.string(),
      reason: z.string().optional(),
      changed: z.array(z.string()),
      durationMs: z.number().min(0),
    }),
  ),
  fields: z.record(z.string(), z.unknown()),
});

/** What an earlier release recorded lacks these. */
const ADDED_FIELDS = ['durationMs', 'followUps'];

const FIELD_SCHEMAS = new Map<EventName, z.ZodType>(
  ALL_EVENTS.map(({ name, reads, writes }) => {
    // No observer gets conversationState.
    const { history, conversationState: _, ...shape }: Record<string, z.ZodType> = { ...reads, ...writes };
    for (const field of ADDED_FIELDS) if (shape[field]) shape[field] = shape[field].optional();
    return [name, z.object({ ...shape, history: z.optional(history as z.ZodType) })];
  }),
);

export class NewerFormat extends InvalidValue {}

export function toLine(event: RecordedEvent): string {
  return `${encodeJson({ format: FORMAT, ...event })}\n`;
}

/** Throws `InvalidValue`. */
export function fromLine(line: string): RecordedEvent {
  const value: unknown = decodeJson(line, undefined, MAX_STORED_VALUES);
  const format = isPlainObject(value) ? value.format : undefined;
  if (typeof format === 'number' && format > FORMAT) throw new NewerFormat(`it has format ${format}`);
  if (format !== FORMAT) throw new InvalidValue('it is not an event from "hookbus record"');
  assertFits(lineSchema, value);
  if (!value.contentWithheld) assertFits(FIELD_SCHEMAS.get(value.type) as z.ZodType, value.fields, ['fields']);
  return value;
}
