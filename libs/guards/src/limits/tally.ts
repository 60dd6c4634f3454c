import { DEFAULT_SETTINGS } from 'hookbus/internal/contract';
import { z } from 'zod';
import { type Period, startOfWindow } from './window.js';

/** How long a charge is remembered at most, so that its event isn't charged again. */
export const MEMORY_MS = 120_000;
/** So many charges are remembered for all of that time, which allows for clocks that differ. */
const FEW_CHARGES = 100;

const tallySchema = z.object({
  version: z.literal(1),
  /** In milliseconds since 1970. */
  windowStart: z.number(),
  used: z.number(),
  /** A digest of each recent event that was charged, and when. */
  charged: z.array(z.tuple([z.string(), z.number()])),
});

/** What one caller has used, as it is stored. */
export type Tally = z.infer<typeof tallySchema>;

/** The stored tally as it stands at `now`. Throws for a record that can't be read, which must not pass for zero. */
export function currentTally(stored: string | undefined, per: Period, now: number): Tally {
  const fresh: Tally = { version: 1, windowStart: startOfWindow(per, now), used: 0, charged: [] };
  if (stored === undefined) return fresh;
  const tally = parse(stored);
  // A replica whose clock is behind must not reopen a window that another has closed.
  const { windowStart, used } = tally.windowStart >= fresh.windowStart ? tally : fresh;
  return { ...fresh, windowStart, used, charged: tally.charged.filter(([, at]) => now - at < MEMORY_MS) };
}

/** Each charge rewrites the record, so a busy caller's keeps little more than the events whose hooks may still be called. */
export function stillNeeded(charged: Tally['charged'], now: number, timeoutMs: number = DEFAULT_SETTINGS.timeoutMs) {
  return charged.filter(([, at], index) => now - at < 2 * timeoutMs || index >= charged.length - FEW_CHARGES);
}

function parse(stored: string): Tally {
  try {
    return tallySchema.parse(JSON.parse(stored));
  } catch (cause) {
    throw new Error("This caller's stored count is not in format 1. Upgrade this replica, or delete the record.", {
      cause,
    });
  }
}
