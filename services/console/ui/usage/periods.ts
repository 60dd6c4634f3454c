import { DAY, HOUR, MINUTE } from '../base/format.js';

/** The spans of time that a screen offers, each up to now. `bucketMs` is one bar of its chart. */
export const PERIODS = [
  { value: '15m', label: 'Last 15 minutes', ms: 15 * MINUTE, bucketMs: MINUTE / 2 },
  { value: '1h', label: 'Last hour', ms: HOUR, bucketMs: 2 * MINUTE },
  { value: '24h', label: 'Last 24 hours', ms: DAY, bucketMs: HOUR },
  { value: '7d', label: 'Last 7 days', ms: 7 * DAY, bucketMs: 6 * HOUR },
  { value: '30d', label: 'Last 30 days', ms: 30 * DAY, bucketMs: DAY },
] as const;

export type Period = (typeof PERIODS)[number];
