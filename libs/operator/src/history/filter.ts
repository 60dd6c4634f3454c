import type { RunHop } from 'hookbus';
import { nameSchema } from 'hookbus/internal/setup';
import { z } from 'zod';
import { outcomeSchema, type RunOutcome, type RunRecord } from './record.js';

/** A run must fit all that is given. */
export interface RunFilter {
  /** It started at this time or later, in milliseconds since 1970. */
  readonly since?: number | undefined;
  /** It started before this time. */
  readonly until?: number | undefined;
  readonly agent?: string | undefined;
  readonly sessionId?: string | undefined;
  readonly attributes?: Readonly<Record<string, string>> | undefined;
  /** `refused` finds every run with a refusal, however it ended. */
  readonly outcome?: RunOutcome | undefined;
  /** This service changed, refused, asked or failed in it. With `outcome`, it did that. */
  readonly service?: string | undefined;
}

export const filterSchema = z
  .strictObject({
    since: z.number(),
    until: z.number(),
    agent: nameSchema,
    sessionId: z.string(),
    attributes: z.record(z.string(), z.string()),
    outcome: outcomeSchema,
    service: nameSchema,
  })
  .partial();

const HOP_OUTCOMES: Record<RunOutcome | 'any', readonly RunHop['outcome'][]> = {
  ok: ['ok', 'changed'],
  refused: ['cancelled'],
  paused: ['interrupted'],
  failed: ['failed'],
  any: ['changed', 'cancelled', 'interrupted', 'failed'],
};

/** The one part of a filter that a record's subject can't answer. */
export function fitsService({ steps }: RunRecord, { service, outcome }: RunFilter): boolean {
  if (service === undefined) return true;
  const wanted = HOP_OUTCOMES[outcome ?? 'any'];
  return steps.some(({ hops }) => hops.some((hop) => hop.service === service && wanted.includes(hop.outcome)));
}
