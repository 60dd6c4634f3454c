import { deflateSync, inflateSync } from 'node:zlib';
import type { Trail } from 'hookbus';
import { usageSchema } from 'hookbus/internal/events';
import { nameSchema } from 'hookbus/internal/setup';
import { z } from 'zod';

const FORMAT = 1;
const MAX_JSON_BYTES = 8 * 2 ** 20;
export const MAX_ATTRIBUTES = 4;

export const outcomeSchema = z.enum(['ok', 'refused', 'paused', 'failed']);
export type RunOutcome = z.infer<typeof outcomeSchema>;

/** One invocation, as the history keeps it. */
export interface RunRecord extends Trail {
  invocationId: string;
  agent: string;
  sessionId: string;
  identity?: string;
  /** Only in a sub-agent's run. */
  parentInvocationId?: string;
  traceId?: string;
  attributes: Record<string, string>;
  durationMs: number;
  /** `refused` if a hook refused any step of a run that neither failed nor paused. */
  outcome: RunOutcome;
  stopReason?: string;
  error?: { name: string; code?: string };
}

const text = z.string().optional();
const span = { startMs: z.number(), durationMs: z.number() };

const hopSchema = z.looseObject({
  ...span,
  service: z.string(),
  name: z.string(),
  shadow: z.boolean(),
  outcome: z.string(),
  changed: z.array(z.string()),
  reason: text,
});

/** What readers compute with. Other fields pass, so that a later release can add some within the format. */
export const recordSchema = z.looseObject({
  invocationId: z.string(),
  agent: nameSchema,
  sessionId: z.string(),
  attributes: z
    .record(z.string(), z.string())
    .refine((values) => Object.keys(values).length <= MAX_ATTRIBUTES, `expected at most ${MAX_ATTRIBUTES}`),
  startedAt: z
    .int()
    .min(0)
    .max(2 ** 47),
  durationMs: z.number(),
  outcome: outcomeSchema,
  modelId: text,
  usage: usageSchema.loose(),
  refusals: z.int(),
  hookMs: z.number(),
  steps: z.array(z.looseObject({ ...span, event: z.string(), tool: text, hops: z.array(hopSchema) })),
  omittedSteps: z.int(),
});

/** A byte for the format, and then compressed JSON. A record that would be too large loses its oldest steps. */
export function encodeRecord(record: RunRecord, maxBytes: number): Uint8Array {
  const data = Buffer.concat([Uint8Array.of(FORMAT), deflateSync(JSON.stringify(record))]);
  if (data.length <= maxBytes || record.steps.length === 0) return data;
  const half = Math.ceil(record.steps.length / 2);
  const omittedSteps = record.omittedSteps + half;
  return encodeRecord({ ...record, steps: record.steps.slice(half), omittedSteps }, maxBytes);
}

/** Nothing for a record that is damaged, or of a later format. */
export function decodeRecord(data: Uint8Array): RunRecord | undefined {
  if (data[0] !== FORMAT) return undefined;
  try {
    const json = inflateSync(data.subarray(1), { maxOutputLength: MAX_JSON_BYTES });
    return recordSchema.parse(JSON.parse(json.toString())) as unknown as RunRecord;
  } catch {
    return undefined;
  }
}
