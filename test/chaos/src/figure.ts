import type { Receipt } from './check/evidence.js';

/** A measurement, and the most that it should be if it has a target. */
export interface Figure {
  readonly what: string;
  /** Not a number if there was nothing to measure, which misses any target. */
  readonly value: number;
  readonly unit: '' | 'ms' | 'MiB' | '%';
  readonly atMost?: number;
}

export function isMet({ value, atMost }: Figure): boolean {
  return atMost === undefined || value <= atMost;
}

export function greatest(values: readonly number[]): number {
  return values.length > 0 ? values.reduce((most, value) => Math.max(most, value)) : Number.NaN;
}

export function durationOf({ startedAt, endedAt }: Receipt): number {
  return endedAt - startedAt;
}

export function medianDuration(receipts: readonly Receipt[]): number {
  return receipts.map(durationOf).sort((a, b) => a - b)[receipts.length >> 1] ?? Number.NaN;
}
