import type { FailureCode } from '../errors.js';
import type { HookKind } from './field-names.js';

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
  /** The names of the fields that it changed. */
  changed: string[];
  durationMs: number;
  replica?: string;
}
