import { SetupError } from 'hookbus';
import type { RunFilter } from 'hookbus/bus';
import { durationSchema } from 'hookbus/internal/setup';
import { z } from 'zod';
import type { Pair } from './client.js';
import type { RunFlags } from './run-flags.js';

/** What the flags that choose runs and conversations mean. They are declared in `run-flags.ts`, which loads quickly. */

export function filterFrom({ since, until, agent, session, attribute }: RunFlags): RunFilter {
  const from = since === undefined ? undefined : timeFrom('--since', since);
  const to = until === undefined ? undefined : timeFrom('--until', until);
  if (from !== undefined && to !== undefined && from >= to) {
    throw new SetupError(
      `--since ${since} is not before --until ${until}, so no run can fit. A date means its midnight.`,
    );
  }
  return {
    since: from,
    until: to,
    agent,
    sessionId: session,
    attributes: attributesFrom(attribute),
  };
}

export function attributesFrom(pairs: readonly Pair[] = []): Record<string, string> {
  const twice = pairs.find(([name], index) => pairs.findIndex(([other]) => other === name) < index);
  if (twice) throw new SetupError(`--attribute names ${JSON.stringify(twice[0])} twice. Give it one value.`);
  return Object.fromEntries(pairs);
}

export function durationFrom(flag: string, text: string): number {
  const duration = durationSchema.safeParse(text);
  if (duration.success) return duration.data;
  throw new SetupError(`${flag} has ${JSON.stringify(text)}. Give a number and s, m, h or d, such as 1d.`);
}

const dateSchema = z.union([z.iso.date(), z.iso.datetime({ offset: true, local: true })]);

/** A time without a zone is in UTC, as the commands print it. */
function timeFrom(flag: string, text: string): number {
  const ago = durationSchema.safeParse(text);
  if (ago.success) return Date.now() - ago.data;
  // The schema wants seconds before a zone.
  const full = text.replace(/(T\d\d:\d\d)(?!:)/, '$1:00');
  if (dateSchema.safeParse(full).success) return Date.parse(/T[\d:.]+$/.test(full) ? `${full}Z` : full);
  throw new SetupError(
    `${flag} has ${JSON.stringify(text)}. Give a time ago such as 2h or 7d, or a date such as 2026-03-01 or 2026-03-01T09:30.`,
  );
}
