import { z } from 'zod';
import type { FailureCode } from '../errors.js';
import type { HookKind } from './field-names.js';

const MAX_EVIDENCE_VALUES = 8;

export const evidenceSchema = z
  .record(
    z.string().max(64),
    z.union([z.number(), z.boolean(), z.string().max(128)], 'expected a number, true, false or up to 128 characters'),
  )
  .refine(
    (values) => Object.keys(values).length <= MAX_EVIDENCE_VALUES,
    `expected at most ${MAX_EVIDENCE_VALUES} values`,
  );

/** A few small values that a guard's decision rests on, such as a score. */
export type Evidence = z.infer<typeof evidenceSchema>;

/** What one callback or guard made of an event. */
export interface Decision {
  service: string;
  name: string;
  version?: string;
  kind: HookKind;
  shadow: boolean;
  /** `skipped`: it didn't get its turn, or the run was aborted. `pending`: a shadow hook that is still at work. */
  outcome: 'ok' | 'changed' | 'cancelled' | 'interrupted' | 'failed' | 'skipped' | 'pending';
  /** The reason for a cancel, the name of an interrupt, or the account of a failure. */
  reason?: string;
  code?: FailureCode;
  evidence?: Evidence;
  /** The names of the fields that it changed. */
  changed: string[];
  durationMs: number;
  replica?: string;
}
