import type { ConnectOptions } from 'hookbus/bus';
import { z } from 'zod';
import { serviceOptionsSchema } from '../provider.js';
import { MEMORY_MS } from './tally.js';

const WINDOWS_MS = { second: 1000, minute: 60_000, hour: 3_600_000, day: 86_400_000 };
const MAX_WINDOW_MS = 366 * WINDOWS_MS.day;

const passedOn = z.unknown().optional();

/** The bus has its own schema, but importing it would load the NATS client for every provider. */
const natsSchema = z.strictObject({
  servers: passedOn,
  namespace: passedOn,
  storeLimits: passedOn,
  storeReplicas: passedOn,
  role: passedOn,
  authenticator: passedOn,
  user: passedOn,
  pass: passedOn,
  token: passedOn,
  tls: passedOn,
  inboxPrefix: passedOn,
} satisfies Record<keyof ConnectOptions | 'storeLimits', unknown>) as z.ZodType<ConnectOptions, ConnectOptions>;

export const limitOptionsSchema = serviceOptionsSchema.extend({
  /** The attribute that tells callers apart, such as `tenant`. */
  by: z.string().min(1),
  limit: z.int().min(0),
  /** The window: a unit, or milliseconds. */
  per: z
    .union(
      [z.enum(['second', 'minute', 'hour', 'day']), z.int().min(1000).max(MAX_WINDOW_MS)],
      'expected "second", "minute", "hour", "day" or milliseconds',
    )
    .transform((per) => (typeof per === 'number' ? per : WINDOWS_MS[per])),
  /** Where the counts are kept. */
  nats: natsSchema.default({}),
  // An event comes again only within its hook's timeout, and its charge must still be remembered then.
  timeoutMs: z
    .number()
    .max(MEMORY_MS / 2)
    .optional(),
});

export type LimitOptions = z.output<typeof limitOptionsSchema>;
