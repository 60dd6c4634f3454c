import querystring from 'node:querystring';
import type { ConnectionOptions } from '@nats-io/transport-node';
import { SetupError } from 'hookbus';
import { z } from 'zod';
import { ROLES, type Role } from './account-layout.js';
import { type StoreLimits, storeLimitsSchema } from './store-limits.js';

type NatsOptions = Pick<ConnectionOptions, 'authenticator' | 'user' | 'pass' | 'token' | 'tls' | 'inboxPrefix'>;

export interface ConnectOptions extends NatsOptions {
  /**
   * NATS URLs. Without them, `NATS_URL` and the other variables of the `hookbus` command fill in what is left out,
   * and the default is `nats://127.0.0.1:4222`. With them the environment is not read, so its secrets go nowhere else.
   */
  readonly servers?: string | readonly string[];
  /** Keeps several buses apart on one NATS. The default is `default`. */
  readonly namespace?: string;
  /** How many servers hold what this process is first to create. The default is up to 3 in a cluster, and otherwise 1. */
  readonly storeReplicas?: number;
  /** The `max_bytes` of the streams that this process is first to create. By default they share the store. */
  readonly storeLimits?: StoreLimits;
  /** Who this is on a server that `hookbus nats-config` has confined. `readCredentials` gives it. */
  readonly role?: Role;
}

const passedToNats = z.unknown().optional();

/** Strict, because a misspelt `require` would leave an agent unguarded. */
export const connectOptionsSchema = z.strictObject({
  servers: z.union([z.string(), z.array(z.string()).min(1)]).optional(),
  namespace: z.string().optional(),
  storeReplicas: z.int().min(1).max(5).optional(),
  storeLimits: storeLimitsSchema.optional(),
  role: z.enum(ROLES).optional(),
  authenticator: passedToNats,
  user: passedToNats,
  pass: passedToNats,
  token: passedToNats,
  tls: passedToNats,
  inboxPrefix: passedToNats,
});

/** The client ignores what a URL says about credentials and TLS. This turns both into options, and keeps them out of messages. */
export function readUrls(given: string | readonly string[]): NatsOptions & { servers: string[] } {
  const options: NatsOptions = {};
  const servers = [given]
    .flat()
    .flatMap((list) => list.split(','))
    .map((server) => {
      const text = server.includes('://') ? server.trim() : `nats://${server.trim()}`;
      const url = URL.parse(text);
      // An unescaped "/", "?" or "#" in a password would make the start of the credentials pass for the host.
      if (!url?.host || `${url.pathname}${url.search}${url.hash}`.includes('@')) {
        const advice = 'It should look like nats://host:4222, with any user and password percent-encoded.';
        throw new SetupError(`A NATS URL is not valid. ${advice}`);
      }
      const [user, pass] = [url.username, url.password].map((part) => querystring.unescape(part));
      if (user) Object.assign(options, pass ? { user, pass } : { token: user });
      if (url.protocol === 'tls:') options.tls = {};
      return url.host;
    });
  return { servers, ...options };
}
