import { readFile } from 'node:fs/promises';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { checkSetup } from 'hookbus/internal/setup';
import { type ConnectOptions, connectOptionsSchema } from './connect-options.js';
import { readCredentials } from './credentials.js';
import { readStoreLimits, type StoreLimits } from './store-limits.js';

/**
 * Fills in from the environment what the options leave out. A login or TLS settings that are given are not mixed
 * with the environment's. A variable that is empty counts as not set.
 */
export async function withEnvironment(options: ConnectOptions): Promise<ConnectOptions> {
  const hasLogin = options.authenticator ?? options.user ?? options.token;
  const merged = {
    ...(!hasLogin && (await readLogin())),
    ...withoutGaps({
      servers: variable('NATS_URL'),
      namespace: variable('HOOKBUS_NAMESPACE'),
      inboxPrefix: variable('NATS_INBOX_PREFIX'),
      role: variable('HOOKBUS_ROLE'),
      storeReplicas: options.storeReplicas ?? readReplicas(),
      storeLimits: options.storeLimits ?? readLimits(),
      tls: options.tls === undefined ? await readTls() : undefined,
    }),
    ...withoutGaps(options),
  };
  checkSetup('HOOKBUS_ROLE', connectOptionsSchema.shape.role, merged.role as unknown);
  return merged;
}

function variable(name: string): string | undefined {
  return process.env[name] || undefined;
}

function withoutGaps(options: object): ConnectOptions {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

function readReplicas(): number | undefined {
  const text = variable('HOOKBUS_STORE_REPLICAS');
  if (text === undefined) return undefined;
  if (/^[1-5]$/.test(text)) return Number(text);
  throw new SetupError(
    `--store-replicas (HOOKBUS_STORE_REPLICAS) is ${JSON.stringify(text)}. Give a number from 1 to 5.`,
  );
}

function readLimits(): StoreLimits | undefined {
  const text = variable('HOOKBUS_STORE_LIMITS');
  return text === undefined ? undefined : readStoreLimits('--store-limits (HOOKBUS_STORE_LIMITS)', text);
}

async function readLogin(): Promise<ConnectOptions> {
  const file = variable('NATS_CREDS');
  return {
    ...withoutGaps({ user: variable('NATS_USER'), pass: variable('NATS_PASSWORD'), token: variable('NATS_TOKEN') }),
    ...(file && (await readCredentials(file))),
  };
}

async function readTls(): Promise<ConnectOptions['tls']> {
  const [ca, cert, key] = await Promise.all(['NATS_CA', 'NATS_CERT', 'NATS_KEY'].map(readPem));
  if ((cert === undefined) !== (key === undefined))
    throw new SetupError('NATS_CERT and NATS_KEY go together. Set both.');
  return (ca ?? cert) === undefined ? undefined : { ca, cert, key };
}

async function readPem(name: string): Promise<string | undefined> {
  const file = variable(name);
  if (!file) return undefined;
  return readFile(file, 'utf8').catch((cause: unknown) => {
    throw new SetupError(`Can't read ${file}: ${toErrorInfo(cause).message.split(',')[0]}. Check ${name}.`, { cause });
  });
}
