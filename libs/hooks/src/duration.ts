import { z } from 'zod';

const UNITS_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Text such as `30d`, as milliseconds. */
export const durationSchema = z
  .string('expected a time such as "30d"')
  .regex(/^[1-9]\d{0,4}[smhd]$/, 'expected a number and s, m, h or d, such as "30d"')
  .transform((text) => Number.parseInt(text, 10) * (UNITS_MS[text.slice(-1)] as number));

/**
 * How long data is kept. Shorter units are refused, as a slip would delete nearly all of it at once: `6m` for six
 * months, or `30s` for `30d`.
 */
export const retentionSchema = z
  .string('expected a time such as "30d"')
  .regex(/^[1-9]\d{0,4}[hd]$/, 'expected days or hours, such as "30d" or "12h"')
  .pipe(durationSchema);
