import { readFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import type { ConnectOptions } from 'hookbus/bus';
import { messageOf } from './failure.js';

export interface NatsFlags {
  readonly servers?: string;
  readonly namespace?: string;
  readonly creds?: string;
}

const SECRETS_HELP = `
NATS_USER and NATS_PASSWORD, or NATS_TOKEN, log in to NATS. NATS_CA, NATS_CERT and NATS_KEY name TLS files.`;

/** Adds the options that say how to reach NATS. Secrets have none, because other users can read a command line. */
export function withNatsOptions(command: Command): Command {
  return command
    .addOption(new Option('--servers <urls>', 'NATS URLs, with commas between; else 127.0.0.1:4222').env('NATS_URL'))
    .addOption(new Option('--namespace <name>', 'keeps several buses apart on one NATS').env('HOOKBUS_NAMESPACE'))
    .addOption(new Option('--creds <file>', 'a NATS credentials file').env('NATS_CREDS'))
    .addHelpText('after', SECRETS_HELP);
}

/** What `connectBus`, `serveHooks` and `connectOperator` take. A variable that is empty counts as not set. */
export async function connectOptionsFrom({ servers, namespace, creds }: NatsFlags): Promise<ConnectOptions> {
  const { NATS_USER, NATS_PASSWORD, NATS_TOKEN, NATS_INBOX_PREFIX } = process.env;
  return {
    servers: servers || undefined,
    namespace: namespace || undefined,
    user: NATS_USER || undefined,
    pass: NATS_PASSWORD || undefined,
    token: NATS_TOKEN || undefined,
    inboxPrefix: NATS_INBOX_PREFIX || undefined,
    authenticator: creds ? await readCredentials(creds) : undefined,
    tls: await readTls(),
  };
}

async function readCredentials(file: string): Promise<ConnectOptions['authenticator']> {
  const { credsAuthenticator } = await import('@nats-io/transport-node');
  const authenticator = credsAuthenticator(Buffer.from(await readText('--creds or NATS_CREDS', file)));
  try {
    // It reads the text only when it is called, and would fail in the middle of connecting.
    authenticator();
  } catch (cause) {
    throw new Error(`${file} is not a NATS credentials file. Give one with a user's JWT and seed.`, { cause });
  }
  return authenticator;
}

async function readTls(): Promise<ConnectOptions['tls']> {
  const [ca, cert, key] = await Promise.all(
    ['NATS_CA', 'NATS_CERT', 'NATS_KEY'].map(async (name) => {
      const file = process.env[name];
      return file ? readText(name, file) : undefined;
    }),
  );
  if ((cert === undefined) !== (key === undefined)) throw new Error('NATS_CERT and NATS_KEY go together. Set both.');
  return (ca ?? cert) === undefined ? undefined : { ca, cert, key };
}

function readText(setting: string, file: string): Promise<string> {
  return readFile(file, 'utf8').catch((cause: unknown) => {
    throw new Error(`Can't read ${file}: ${messageOf(cause).split(',')[0]}. Check ${setting}.`, { cause });
  });
}
