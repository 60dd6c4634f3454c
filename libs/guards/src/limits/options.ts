import type { InvocationContext } from 'hookbus';
import type { ConnectOptions } from 'hookbus/bus';
import { z } from 'zod';
import { serviceOptionsSchema } from '../provider.js';
import { MEMORY_MS } from './tally.js';

const WINDOWS_MS = { second: 1000, minute: 60_000, hour: 3_600_000, day: 86_400_000 };
const MAX_WINDOW_MS = 366 * WINDOWS_MS.day;

const passedOn = z.unknown().optional();

/** The bus has its own schema, but importing it would load the NATS client for every provider. */
export const natsSchema = z.strictObject({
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

export const amountSchema = z.union([z.int().min(0), z.literal(Infinity)], 'expected a whole number, or Infinity');

/** Gives the limit for a value of the attribute, which comes as text. */
type LimitLookup = (value: string, context: InvocationContext) => number | Promise<number>;

export const limitOptionsSchema = serviceOptionsSchema.extend({
  /** The attribute that tells callers apart, such as `tenant`. */
  by: z.string().min(1),
  /** How many in each window, for every value that `limits` lacks. */
  limit: z.union(
    [amountSchema, z.custom<LimitLookup>((limit) => typeof limit === 'function')],
    'expected a whole number, Infinity or a function: the limit of everyone who is not in limits',
  ),
  /** Limits of their own for some values of the attribute. */
  limits: z.record(z.string(), amountSchema).default({}),
  /** The window: a unit, or milliseconds. */
  per: z
    .union(
      [z.enum(['second', 'minute', 'hour', 'day', 'month']), z.int().min(1000).max(MAX_WINDOW_MS)],
      'expected "second", "minute", "hour", "day", "month" or milliseconds',
    )
    .transform((per) => (typeof per === 'number' || per === 'month' ? per : WINDOWS_MS[per])),
  /** Where the counts are kept. */
  nats: natsSchema.default({}),
  // An event comes again only within its hook's timeout, and its charge must still be remembered then.
  timeoutMs: z
    .number()
    .max(MEMORY_MS / 2)
    .optional(),
});

export type LimitOptions = z.output<typeof limitOptionsSchema>;
